#include "libs/json/diff.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/json/patch.h"
#include "libs/json/random_values.h"
#include "libs/json/validate.h"

namespace trimtab::json {
namespace {

Value Patched(Value value, const std::string& patch) {
  EXPECT_EQ(ApplyPatch(value, Parse(patch.empty() ? "[]" : patch)->as_array()),
            absl::OkStatus());
  return value;
}

// Whether `whole` has all that `part` says.
bool Covers(const Value& whole, const Value& part) {
  if (part.is_object() && whole.is_object()) {
    return std::ranges::all_of(part.get_object(), [&](const auto& it) {
      return Covers(At(whole, {it.key()}), it.value());
    });
  }
  if (part.is_array() && whole.is_array())
    return std::ranges::equal(whole.get_array(), part.get_array(), Covers);
  return whole.is_number() && part.is_number()
             ? whole.to_number<double>() == part.to_number<double>()
             : whole == part;
}

TEST(DiffTest, ApplyingThePatchAlwaysGivesTheOtherObject) {
  for (unsigned seed = 0; seed < 20'000; ++seed) {
    RandomValues random(seed);
    const Value before = random.MakeObject();
    const Value after = random.Changed(before);
    const std::string from = Serialize(before);
    const std::string to =
        seed % 2 == 0 ? Serialize(after) : SerializeSorted(after);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", from, " to ", to));
    const std::string exact = Diff(from, to, Omission::kRemoves).value();
    ASSERT_EQ(SerializeSorted(Patched(before, exact)), SerializeSorted(after))
        << exact;
    ASSERT_EQ(exact.empty(), before == after);
    const std::string lenient = Diff(from, to, Omission::kKeeps).value();
    ASSERT_TRUE(Covers(Patched(before, lenient), after)) << lenient;
  }
}

TEST(DiffTest, ItTouchesOnlyWhatDiffers) {
  const auto diff = [](const char* before, const char* after) {
    return Diff(before, after, Omission::kRemoves).value();
  };
  EXPECT_EQ(
      diff(R"({"a":"\u003c","\u00e9":1.50})", R"( { "é" : 1.5 , "a" : "<" } )"),
      "");
  EXPECT_EQ(diff(R"({"l":{}})", R"({"l":{"a/b~":"x"}})"),
            R"([{"op":"add","path":"/l/a~1b~0","value":"x"}])");
  EXPECT_EQ(
      diff(R"({"c":[{"name":"a"},{"name":"b"}]})",
           R"({"c":[{"name":"s"},{"name":"a","x":1},{"name":"b"}]})"),
      R"([{"op":"add","path":"/c/0","value":{"name":"s"}},{"op":"add","path":"/c/1/x","value":1}])");
  EXPECT_EQ(diff("[1,2,3,4]", "[1,3,4]"), R"([{"op":"remove","path":"/1"}])");
  EXPECT_EQ(diff("[9007199254740993]", "[9007199254740992]"),
            R"([{"op":"replace","path":"/0","value":9007199254740992}])");
}

TEST(DiffTest, WhatOldTypesLoseIsKept) {
  const char* before =
      R"({"n":9007199254740993,"new":1,"gone":1,"c":[{"name":"a","new":2},{"name":"b","new":3}]})";
  const char* after =
      R"({"n":9007199254740992,"time":null,"gone":null,"c":[{"name":"b"},{"name":"s"},{"name":"a"}]})";
  EXPECT_EQ(
      Patched(Parse(before).value(),
              Diff(before, after, Omission::kKeeps).value()),
      Parse(
          R"({"n":9007199254740993,"new":1,"c":[{"name":"b","new":3},{"name":"s"},{"name":"a","new":2}]})")
          .value());
}

TEST(DiffTest, ANewElementInheritsNothingFromOneThatLooksLikeIt) {
  for (const auto& [old, added] :
       {std::pair{R"({"name":"d","path":"/a","readOnly":true})",
                  R"({"name":"d","path":"/b"})"},
        {R"({"key":"a","effect":"NoExecute"})", R"({"key":"a"})"}}) {
    const std::string sorted = SerializeSorted(Parse(old).value());
    EXPECT_EQ(
        Diff(absl::StrCat("[", old, "]"),
             absl::StrCat("[", added, ",", sorted, "]"), Omission::kKeeps)
            .value(),
        absl::StrCat(R"([{"op":"add","path":"/0","value":)", added, "}]"));
  }
}

TEST(DiffTest, DeepAndLongArraysEndSoon) {
  const auto nested = [](const char* core) {
    return absl::StrCat(std::string(250, '['), core, std::string(250, ']'));
  };
  EXPECT_THAT(Diff(nested("1"), nested("2"), Omission::kKeeps).value(),
              ::testing::EndsWith(R"(/0","value":2}])"));
  const std::string large = absl::StrCat("\"", std::string(2 << 20, 'a'), "\"");
  EXPECT_TRUE(absl::IsResourceExhausted(Diff(nested(large.c_str()),
                                             nested((large + ",1").c_str()),
                                             Omission::kKeeps)
                                            .status()));
  Array before;
  Array after;
  for (int i = 0; i < 50'000; ++i) {
    before.push_back(i);
    after.push_back(i == 7 || i == 49'000 ? -1 : i);
  }
  EXPECT_EQ(
      Parse(
          Diff(Serialize(before), Serialize(after), Omission::kRemoves).value())
          ->as_array()
          .size(),
      2);
}

TEST(ValidateTest, ItAgreesWithParse) {
  for (const std::string& text :
       {std::string(R"({"a":[1,100000000000000000000,"\u00e9"]} )"),
        std::string(), std::string("{} {}"), std::string(R"({"a":[1,]})"),
        std::string("\"\xff\""), std::string(256, '[') + std::string(256, ']'),
        std::string(257, '[') + std::string(257, ']')}) {
    EXPECT_EQ(Validate(text), Parse(text).status()) << text;
  }
}

}  // namespace
}  // namespace trimtab::json
