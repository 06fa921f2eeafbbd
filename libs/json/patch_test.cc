#include "libs/json/patch.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libs/json/random_values.h"
#include "libs/json/yaml.h"

namespace trimtab::json {
namespace {

using ::testing::HasSubstr;

// The result as JSON, or the error.
std::string Patched(const std::string& operations) {
  Value value = Parse(R"({"l":[1,2],"o":{"a/b":"secret"}})").value();
  const absl::Status status =
      ApplyPatch(value, ParseYaml("[" + operations + "]")->at(0).as_array());
  return status.ok() ? SerializeSorted(value) : std::string(status.message());
}

TEST(PatchTest, EachOperationDoesWhatTheRfcSays) {
  EXPECT_EQ(
      Patched(
          "{op: add, path: /l/-, value: 3}, {op: add, path: /l/0, value: null},"
          "{op: remove, path: /o/a~1b}"),
      R"({"l":[null,1,2,3],"o":{}})");
  EXPECT_EQ(
      Patched(
          "{op: move, from: /l/0, path: /l/1}, {op: copy, from: /l, path: /o},"
          "{op: test, path: /o/0, value: 2}, {op: replace, path: /l, value: "
          "x}"),
      R"({"l":"x","o":[2,1]})");
}

TEST(PatchTest, AMistakeIsNamedWithoutItsValues) {
  EXPECT_EQ(Patched("{op: replace, path: /x, value: 1}"),
            "cannot replace /x: nothing is at that path");
  EXPECT_EQ(Patched("{op: test, path: /o/a~1b, value: guess}"),
            "cannot test /o/a~1b: the value there is another");
  EXPECT_THAT(Patched("{op: add, path: /x/y, value: 1}"),
              HasSubstr("parent does not exist"));
  for (const std::string index : {"3", "01", "+1", "-1", "x"})
    EXPECT_THAT(Patched("{op: add, value: 1, path: /l/" + index + "}"),
                HasSubstr("no such index"));
  EXPECT_THAT(Patched("{op: remove, path: /l/2}"), HasSubstr("nothing is at"));
  EXPECT_THAT(Patched("{op: add, path: /x}"), HasSubstr("needs a value"));
  EXPECT_THAT(Patched("{op: add, path: '', value: 1}"),
              HasSubstr("not a JSON pointer"));
  EXPECT_THAT(Patched("{op: move, from: /o, path: /o/x}"),
              HasSubstr("into itself"));
  EXPECT_THAT(Patched("{op: merge, path: /o}"), HasSubstr("op is add"));
}

TEST(PatchTest, GrowthIsBounded) {
  std::string doubling;
  std::string nesting;
  for (int i = 0; i < 300; ++i) {
    doubling += "{op: copy, from: /l, path: /l/-},";
    nesting +=
        "{op: add, path: /n, value: {}}, {op: move, from: /o, path: /n/o}, "
        "{op: move, from: /n, path: /o},";
  }
  EXPECT_THAT(Patched(doubling), HasSubstr("4 MiB"));
  EXPECT_THAT(
      Patched("{op: add, path: /l/-, value: " + std::string(500'000, 'x') +
              "}," + doubling.substr(0, 10 * doubling.size() / 300)),
      HasSubstr("4 MiB"));
  EXPECT_THAT(Patched(nesting), HasSubstr("nested too deeply"));
}

TEST(YamlOutputTest, WhatIsWrittenReadsBackTheSame) {
  std::vector<Value> values = {
      Parse(
          R"({"on":["no","y","Null","~","","1e3","0x10","010","a: b","- x","a\nb\n"," a","#","<<","\u0085",1.5,-3],"":{}})")
          .value()};
  values.reserve(501);
  for (unsigned seed = 0; seed < 500; ++seed)
    values.push_back(RandomValues(seed).MakeObject());
  for (const Value& value : values) {
    const std::string text = ToYaml(value);
    ASSERT_EQ(SerializeSorted(ParseYaml(text).value().at(0)),
              SerializeSorted(value))
        << text;
  }
}

}  // namespace
}  // namespace trimtab::json
