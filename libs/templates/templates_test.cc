#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "libs/json/yaml.h"
#include "libs/templates/expression.h"
#include "libs/templates/process.h"

namespace trimtab::templates {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::MatchesRegex;

json::Value Yaml(const std::string& text) {
  return json::ParseYaml(text).value().at(0);
}

TEST(Expand, DrawsEveryCharacterOfAClassAndNoOther) {
  for (const auto& [pattern, alphabet] :
       std::map<std::string, std::string>{{"[0-9]", "0123456789"},
                                          {R"([\da-c])", "0123456789abc"},
                                          {"[y-B]", "AByz"},
                                          {"[a-b_-]", "-_ab"}}) {
    std::set<char> seen;
    for (int i = 0; i < 8; ++i) {
      const std::string value = Expand(pattern + "{255}").value();
      seen.insert(value.begin(), value.end());
    }
    EXPECT_EQ(std::string(seen.begin(), seen.end()), alphabet);
  }
  EXPECT_THAT(Expand(R"(user[A-Z]{2}-[x]{}[\A]{1}]{)").value(),
              MatchesRegex(R"(user[A-Z]{2}-\[x\]\{\}[[:punct:]]\]\{)"));
}

TEST(Expand, RefusesWhatWouldNotBeRandom) {
  for (const char* pattern : {"[ABC]{3}", "[z-a]{3}", "[a-z]{0}", "[a-z]{256}",
                              "[a-z]{99999999999}", R"([\q]{2})", "[]{2}"})
    EXPECT_TRUE(absl::IsInvalidArgument(Expand(pattern).status())) << pattern;
}

constexpr char kTemplate[] = R"(
labels: {"${KEY}": "${{COUNT}}", app: ours}
parameters:
  - {name: TEXT}
  - {name: KEY, value: tier}
  - {name: COUNT, value: "3"}
  - {name: PASSWORD, generate: expression, from: "[a-z]{9}", required: true}
objects:
  - apiVersion: v1
    kind: Route
    metadata: {name: a, namespace: exported, labels: {app: theirs}}
    spec: {text: "<${TEXT}>", whole: "${{COUNT}}", word: "${{KEY}}", inner: "x${{COUNT}}", "${KEY}": "${OTHER} $${COUNT}"}
  - {apiVersion: v1, kind: Secret, metadata: {name: b, namespace: "${KEY}"}}
)";

TEST(Process, SubstitutesAsOpenShiftDoes) {
  const auto objects = Process(Yaml(kTemplate), {{"PASSWORD", "p"}}).value();
  EXPECT_EQ(objects[0], Yaml(R"(
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: a, labels: {app: ours, tier: "3"}}
spec: {text: "<>", whole: 3, word: tier, inner: "x${{COUNT}}", tier: "${OTHER} $3"})"));
  EXPECT_EQ(objects[1].at_pointer("/metadata/namespace"), "tier");
}

TEST(Process, AValueStaysAValueWhateverItHolds) {
  const json::Value source = Yaml(kTemplate);
  const std::vector<std::string> pieces = {
      "${PASSWORD}", "${{COUNT}}", "${TEXT}", "\"", "\n",
      "}",           "${",         "\\",      ": ", "é"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 500; ++i) {
    std::string text;
    for (size_t left = random() % 6; left > 0; --left)
      text += pieces[random() % pieces.size()];
    const auto objects =
        Process(source, {{"TEXT", text}, {"PASSWORD", "p"}}).value();
    ASSERT_EQ(json::StringAt(objects[0], {"spec", "text"}), "<" + text + ">");
  }
}

TEST(Process, OnlyWhatHasNoValueIsGenerated) {
  EXPECT_THAT(Generate(Yaml(kTemplate), {}).value(),
              ElementsAre(Key("PASSWORD")));
  EXPECT_THAT(Generate(Yaml(kTemplate), {{"PASSWORD", ""}}).value(),
              ElementsAre());
  EXPECT_THAT(Generate(Yaml("{parameters: [{name: A, generate: dice}]}"), {})
                  .status()
                  .message(),
              HasSubstr("unknown generator"));
}

TEST(Process, NamesTheCauseOfEachRefusal) {
  const auto refusal = [](const std::string& source, const Values& given) {
    return std::string(Process(Yaml(source), given).status().message());
  };
  EXPECT_EQ(refusal(kTemplate, {}), "the parameter PASSWORD is required");
  EXPECT_THAT(refusal(kTemplate, {{"PASSWORD", "p"}, {"TYPO", ""}}),
              HasSubstr("no parameter TYPO"));
  EXPECT_THAT(refusal(kTemplate, {{"PASSWORD", "\xff"}}),
              HasSubstr("not UTF-8"));
  EXPECT_THAT(refusal(kTemplate, {{"PASSWORD", "p"},
                                  {"COUNT", std::string(8 << 20, 'x')}}),
              HasSubstr("16 MiB"));
  EXPECT_THAT(refusal("{parameters: [{name: A, value: 1.10}]}", {}),
              HasSubstr("put it in quotes"));
  EXPECT_THAT(refusal("{objects: [{kind: Pod}]}", {}),
              HasSubstr("object 1 needs"));
}

}  // namespace
}  // namespace trimtab::templates
