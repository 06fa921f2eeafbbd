#include "benchmarks/report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace trimtab::bench {
namespace {

TEST(Report, JudgesTheRatioOfMedians) {
  Report report;
  for (const double rate : {30, 1000, 10}) report.Add("w", "us", "rate", rate);
  report.Add("w", "them", "rate", 10);
  report.Ratio("w", "rate", "us", "them", Report::Bound::kAtLeast, 3);
  EXPECT_TRUE(report.AllMet());
  report.Ratio("w", "rate", "us", "them", Report::Bound::kAtMost, 2);
  EXPECT_FALSE(report.AllMet());
  EXPECT_THAT(report.Text(),
              ::testing::HasSubstr("MISSED rate: us / them = 3 (target <= 2)"));
}

TEST(Report, WhatWasNotMeasuredMeetsNoTarget) {
  for (const auto bound : {Report::Bound::kAtLeast, Report::Bound::kAtMost}) {
    Report report;
    report.Ratio("w", "rate", "us", "them", bound, 1);
    EXPECT_FALSE(report.AllMet());
  }
}

}  // namespace
}  // namespace trimtab::bench
