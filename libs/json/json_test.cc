#include "libs/json/json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "libs/json/fields.h"
#include "libs/json/scan.h"
#include "libs/json/yaml.h"

namespace trimtab::json {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Value RandomValue(std::mt19937& random, int depth) {
  const char* const texts[] = {"a", "b\"}", "\\", "é,", "", "c d "};
  switch (random() % (depth == 0 ? 4 : 6)) {
    case 0:
      return static_cast<int64_t>(random()) << 30;
    case 1:
      return texts[random() % 6];
    case 2:
      return random() % 2 == 0;
    case 3:
      return nullptr;
    case 4: {
      Array array;
      while (random() % 4 != 0) array.push_back(RandomValue(random, depth - 1));
      return array;
    }
    default: {
      Object object;
      while (random() % 4 != 0) {
        object[texts[random() % 6]] = RandomValue(random, depth - 1);
      }
      return object;
    }
  }
}

Value Rebuild(std::string_view text) {
  if (text.starts_with('[')) {
    Array array;
    const auto elements = ScanArray(text).value();
    for (auto element : elements) array.push_back(Rebuild(element));
    return array;
  }
  if (!text.starts_with('{')) return Parse(text).value();
  Object object;
  const Members members = ScanObject(text).value();
  for (const Member& member : members) {
    object[ScalarText(absl::StrCat("\"", member.name, "\""))] =
        Rebuild(member.value);
  }
  return object;
}

TEST(Scan, AgreesWithTheTreeParser) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 2000; ++i) {
    const Value value = RandomValue(random, 4);
    ASSERT_EQ(Rebuild(Serialize(value)), value);
  }
}

TEST(ArraySplitter, SplitsOneObjectAfterAnother) {
  ArraySplitter splitter;
  std::vector<std::string_view> items;
  std::string text = R"({"a":[1],"items":[{"b":[]} ,"]"],"z":null})";
  EXPECT_EQ(splitter.Split(text, "items", items).value().Find("a"), "[1]");
  EXPECT_THAT(items, ElementsAre(R"({"b":[]})", R"("]")"));
  text = R"({"items":null})";
  EXPECT_TRUE(splitter.Split(text, "items", items).ok());
  EXPECT_TRUE(items.empty());
  text = R"({"items":[{})";
  EXPECT_FALSE(splitter.Split(text, "items", items).ok());
}

TEST(Scan, RefusesBrokenText) {
  for (const char* text : {"", "[]", "{\"a\":1", "{\"a\" 1}", "{}{}"}) {
    EXPECT_FALSE(ScanObject(text).ok()) << text;
  }
}

TEST(Without, AgreesWithErase) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 2000; ++i) {
    Value value = Object{{"m", RandomValue(random, 2)}, {"z", 1}};
    const std::string cut = Without(Serialize(value), "m", "a");
    Erase(value, {"m", "a"});
    ASSERT_EQ(Parse(cut).value(), value);
  }
}

TEST(Parse, KeepsLargeIntegers) {
  EXPECT_EQ(Serialize(Parse("[9007199254740993]").value()),
            "[9007199254740993]");
}

TEST(Parse, RefusesDeepNestingWithoutQuotingTheText) {
  EXPECT_FALSE(Parse(std::string(300, '[') + std::string(300, ']')).ok());
  EXPECT_THAT(Parse("{hunter2").status().message(), Not(HasSubstr("hunter2")));
}

TEST(SerializeSorted, IgnoresTheOrderOfMembers) {
  EXPECT_EQ(SerializeSorted(Parse(R"({"b":[{"d":1,"c":2}],"a":0})").value()),
            R"({"a":0,"b":[{"c":2,"d":1}]})");
}

TEST(MergePatch, ReplacesRemovesAndRecurses) {
  Value target = Parse(R"({"a":{"b":1,"c":2},"d":[1],"e":3})").value();
  MergePatch(target,
             Parse(R"({"a":{"b":null},"d":[2],"e":{"f":null}})").value());
  EXPECT_EQ(Serialize(target), R"({"a":{"c":2},"d":[2],"e":{}})");
}

TEST(Projection, KeepsNamedFieldsAndWholeArrays) {
  Projection projection;
  for (const char* field : {"/a/x~1y", "/list/0/b", "/absent/q", "/c/none"}) {
    projection.Keep(ParsePointer(field).value());
  }
  EXPECT_EQ(projection.Apply(
                R"({"a":{"x/y":1,"z":2},"list":[{"b":1},2],"c":{"d":1}})"),
            R"({"a":{"x/y":1},"list":[{"b":1},2]})");
}

TEST(ScalarsAt, WalksArrays) {
  EXPECT_THAT(ScalarsAt(R"({"r":[{"h":"a\u003c"},{"h":7},{"h":null},{}]})",
                        ParsePointer("/r/*/h").value()),
              ElementsAre("a<", "7"));
}

TEST(Yaml, TypesPlainScalarsAndMerges) {
  const auto documents = ParseYaml(
      "\xEF\xBB\xBF---\r\n---\r\nbase: &b {n: 1, q: '1', t: yes}\r\n"
      "use: {n: 2, <<: *b, v: 1.2.3, o: 0644}\r\n");
  ASSERT_TRUE(documents.ok()) << documents.status();
  ASSERT_EQ(documents->size(), 1U);
  EXPECT_EQ(SerializeSorted(At(documents->front(), {"use"})),
            R"({"n":2,"o":420,"q":"1","t":true,"v":"1.2.3"})");
}

TEST(Yaml, ReadsJsonWithSurrogatePairs) {
  const auto documents = ParseYaml(R"({"a": "\ud83d\udd27"})");
  ASSERT_TRUE(documents.ok()) << documents.status();
  ASSERT_EQ(documents->size(), 1U);
  EXPECT_EQ(StringAt(documents->front(), {"a"}), "\U0001F527");
}

TEST(Yaml, NamesTheLineOfAnError) {
  EXPECT_THAT(ParseYaml("a: 1\nb: [\n}").status().message(),
              HasSubstr("line 3"));
}

TEST(Yaml, RefusesAliasesThatExplode) {
  std::string text = "a0: &a0 [x,x,x,x,x,x,x,x]\n";
  for (int i = 1; i < 12; ++i) {
    absl::StrAppend(&text, "a", i, ": &a", i, " [");
    for (int j = 0; j < 8; ++j) absl::StrAppend(&text, "*a", i - 1, ",");
    text += "]\n";
  }
  EXPECT_THAT(ParseYaml(text).status().message(), HasSubstr("too large"));
}

}  // namespace
}  // namespace trimtab::json
