#include "libs/serving/rate_limits.h"

#include <gtest/gtest.h>

#include <random>

namespace trimtab::serving {
namespace {

constexpr absl::Time kStart = absl::FromUnixSeconds(1000);

TEST(RateLimits, OneIdentityWaitsAndIsRefusedWithoutSlowingAnother) {
  RateLimits limits;
  EXPECT_EQ(limits.Reserve("a", 30, 10, kStart).value(), absl::ZeroDuration());
  EXPECT_EQ(limits.Reserve("a", 250, 10, kStart).value(), absl::Seconds(1));
  EXPECT_TRUE(
      absl::IsResourceExhausted(limits.Reserve("a", 1, 10, kStart).status()));
  EXPECT_EQ(limits.Reserve("b", 1, 10, kStart).value(), absl::ZeroDuration());
}

TEST(RateLimits, NoSpanHoldsMoreThanTheRateAndTheBurst) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  RateLimits limits;
  std::vector<absl::Time> sent;
  absl::Time now = kStart;
  for (int i = 0; i < 1000; ++i) {
    now += absl::Milliseconds(random() % 100 == 0 ? 9000 : random() % 20);
    const auto wait = limits.Reserve("a", 1, 10, now);
    if (wait.ok()) sent.push_back(now + *wait);
  }
  ASSERT_GT(sent.size(), 100U);
  for (size_t from = 0; from < sent.size(); ++from) {
    for (size_t to = from; to < sent.size(); ++to) {
      ASSERT_LE(absl::Seconds(to - from) / 10,
                sent[to] - sent[from] + absl::Seconds(2));
    }
  }
}

}  // namespace
}  // namespace trimtab::serving
