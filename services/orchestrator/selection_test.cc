#include "services/orchestrator/selection.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace trimtab::orchestrator {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Select, TheFirstMentionDecidesAndTheStarTakesTheRest) {
  const std::set<std::string> known = {"a", "b"};
  EXPECT_THAT(Select("*", known).value(), ElementsAre("a", "b"));
  EXPECT_THAT(Select("*, -a", known).value(), ElementsAre("b"));
  EXPECT_THAT(Select("a,-a", known).value(), ElementsAre("a"));
  EXPECT_THAT(Select("-a", known).value(), IsEmpty());
}

TEST(Select, AnUnknownNameIsAnError) {
  EXPECT_THAT(Select("*,-c", {"a", "b"}).status().message(),
              HasSubstr("\"c\"; there are: a, b"));
}

}  // namespace
}  // namespace trimtab::orchestrator
