// Damaged input for everything that Trimtab parses itself. Each target must
// answer, and keep its invariant.
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "libs/json/diff.h"
#include "libs/json/fields.h"
#include "libs/json/patch.h"
#include "libs/json/scan.h"
#include "libs/json/validate.h"
#include "libs/kube/selector.h"
#include "libs/oci/reference.h"
#include "libs/os/file.h"
#include "libs/store/object.h"
#include "libs/templates/expression.h"
#include "libs/templates/process.h"
#include "services/admission/review.h"

namespace trimtab {
namespace {

constexpr char kObject[] =
    R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"n","uid":"u","resourceVersion":"12",)"
    R"("labels":{"a":"b","c":""},"finalizers":["x"],"deletionTimestamp":"t","managedFields":[{}]},)"
    R"("spec":{"list":[{"name":"a","v":1.5e3},{"name":"b\"\u00e9","v":null},true]}})";

// `target` returns whether it took the input. What it takes is damaged further.
void Fuzz(std::vector<std::string> corpus,
          const std::function<bool(const std::string&)>& target) {
  unsigned seed = 0;
  std::mt19937 random(
      absl::SimpleAtoi(os::Environment("TRIMTAB_SEED"), &seed) ? seed : 1);
  const int runs = os::Environment("TRIMTAB_FULL").empty() ? 20'000 : 500'000;
  const std::vector<std::string> words = absl::StrSplit(
      R"({|}|[|]|"|\|,|:|/|~|(|)|!|=|-|$|${|${{| |0|-1|null|{}|[]|""|1e999|18446744073709551616|\u0000|\ud800|)"
      "\n|\xff|\xc3",
      '|');
  const auto pick = [&](size_t count) { return random() % count; };
  for (const std::string& each : corpus) ASSERT_TRUE(target(each)) << each;
  const size_t given = corpus.size();
  int taken = 0;
  for (int run = 0; run < runs; ++run) {
    std::string text = corpus[pick(pick(2) == 0 ? given : corpus.size())];
    for (size_t changes = 1 + pick(3); changes > 0; --changes) {
      const std::string& other = corpus[pick(corpus.size())];
      const std::string piece =
          pick(3) == 0   ? ""
          : pick(2) == 0 ? words[pick(words.size())]
                         : other.substr(pick(other.size() + 1), pick(40));
      const size_t at = pick(text.size() + 1);
      text.replace(at, pick(2) * pick(12), piece);
    }
    const bool took = target(text);
    ASSERT_FALSE(::testing::Test::HasFailure()) << absl::CHexEscape(text);
    if (took && ++taken < 2000) corpus.push_back(std::move(text));
  }
  // Or it would test only the first check.
  EXPECT_GT(taken, runs / 100);
  EXPECT_LT(taken, runs);
}

TEST(FuzzTest, WatchEvents) {
  store::Packer packer;
  Fuzz({std::string(R"({"type":"ADDED","object":)") + kObject + "}"},
       [&](const std::string& line) {
         const auto tree = json::ParseObject(line);
         EXPECT_EQ(json::Validate(line).ok(), json::Parse(line).ok());
         const auto event = json::ScanObject(line);
         EXPECT_TRUE(event.ok() || !tree.ok());
         if (!event.ok()) return false;
         const std::string_view text = event->Find("object");
         json::ScalarsAt(text, {"spec", "list", "*", "name"});
         json::Projection projection;
         projection.Keep({"metadata", "labels"});
         // What was valid stays valid.
         for (const std::string& part :
              {projection.Apply(text),
               json::Without(text, "metadata", "managedFields")})
           EXPECT_TRUE(json::Validate(part).ok() ||
                       !json::ParseObject(text).ok())
               << part;
         const auto header = store::Header::Scan(text);
         if (header.ok()) EXPECT_EQ(packer.Pack(*header)->Text(), text);
         return header.ok();
       });
}

TEST(FuzzTest, ListPages) {
  json::ArraySplitter splitter;
  Fuzz({std::string(R"({"metadata":{"continue":"x"},"items":[)") + kObject +
        ",{}]}"},
       [&](std::string page) {
         const auto tree = json::ParseObject(page);
         std::vector<std::string_view> items;
         const bool split = splitter.Split(page, "items", items).ok();
         if (!split || !tree.ok() ||
             page.find("\"items\"") != page.rfind("\"items\""))
           return split;
         json::Array parsed;
         for (const std::string_view item : items)
           parsed.push_back(json::Parse(item).value_or("broken"));
         EXPECT_EQ(parsed, json::ArrayAt(*tree, {"items"}));
         return true;
       });
}

TEST(FuzzTest, Selectors) {
  Fuzz({"a=b,c!=d", "x.io/a in (b, c),!d,e", "a notin (),n>3"},
       [](const std::string& text) {
         const auto selector = kube::LabelSelector::Parse(text);
         const auto narrower = kube::LabelSelector::Parse(text + ",a");
         if (!selector.ok() || !narrower.ok()) return selector.ok();
         EXPECT_TRUE(selector->Covers(*narrower));
         for (const char* labels :
              {"", "a=b,", "a=,c=d,", "x.io/a=c,e=1,n=4,a=x,"})
           EXPECT_EQ(narrower->Matches(labels),
                     selector->Matches(labels) &&
                         kube::LabelValue(labels, "a").has_value());
         return true;
       });
  Fuzz({"metadata.name=a,status.phase!=b", R"(metadata.namespace==a\,b)"},
       [](const std::string& text) {
         const auto selector = kube::FieldSelector::Parse(text);
         if (!selector.ok()) return false;
         EXPECT_TRUE(selector->Covers(*selector));
         // A right to one name must show no other.
         if (const auto name = selector->RequiredName())
           EXPECT_FALSE(selector->Matches("a", *name + "x"));
         return true;
       });
}

TEST(FuzzTest, PatchesAndDiffs) {
  const json::Value before = json::Parse(kObject).value();
  Fuzz(
      {R"([{"op":"add","path":"/spec/list/-","value":{"a":[1]}},{"op":"remove","path":"/spec/list/0"}])",
       R"([{"op":"move","from":"/metadata/labels","path":"/spec/a~1b"},{"op":"copy","from":"/spec","path":"/spec/list/1"}])",
       R"([{"op":"test","path":"/kind","value":"Pod"},{"op":"replace","path":"/spec/list/2","value":0}])"},
      [&](const std::string& text) {
        const json::Value operations = json::Parse(text).value_or(nullptr);
        json::Value after = before;
        if (!operations.is_array() ||
            !json::ApplyPatch(after, operations.get_array()).ok())
          return false;
        const std::string diff = json::Diff(kObject, json::Serialize(after),
                                            json::Omission::kRemoves)
                                     .value();
        json::Value again = before;
        if (!diff.empty())
          EXPECT_EQ(
              json::ApplyPatch(again, json::Parse(diff).value().as_array()),
              absl::OkStatus());
        EXPECT_EQ(json::SerializeSorted(again), json::SerializeSorted(after));
        return true;
      });
}

TEST(FuzzTest, TemplatesAndTheirExpressions) {
  Fuzz({"[a-zA-Z0-9]{16}", R"(user[\w\d]{3}-[\A]{2}[\a_]{1})"},
       [](const std::string& text) {
         const auto first = templates::Expand(text);
         if (first.ok())
           EXPECT_EQ(templates::Expand(text).value().size(), first->size());
         return first.ok();
       });
  Fuzz(
      {R"({"parameters":[{"name":"A","value":"${B}"},{"name":"B","value":"3","required":true}],"labels":{"a":"${B}"},)"
       R"("objects":[{"apiVersion":"v1","kind":"Route","metadata":{"name":"x${A}","namespace":"${B}"},"n":"${{B}}"}]})"},
      [](const std::string& text) {
        const json::Value source = json::Parse(text).value_or(nullptr);
        const auto objects = templates::Process(source, {});
        if (objects.ok())
          EXPECT_EQ(templates::Process(source, {}).value(), *objects);
        return objects.ok();
      });
}

TEST(FuzzTest, AdmissionReviews) {
  Fuzz(
      {std::string(
           R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","operation":"UPDATE",)"
           R"("kind":{"version":"v1","kind":"Pod"},"userInfo":{"username":"a","groups":["g"],"extra":{"k":["v"]}},"object":)") +
       kObject + R"(,"oldObject":)" + kObject + "}}"},
      [](const std::string& body) {
        const auto review = admission::Review::Parse(body);
        if (!review.ok()) return false;
        review->OnlyRemovesFinalizers();
        const json::Value answer =
            json::Parse(admission::Answer().Render(review->uid))
                .value_or(nullptr);
        EXPECT_EQ(json::StringAt(answer, {"response", "uid"}), review->uid);
        return true;
      });
}

TEST(FuzzTest, ImageNames) {
  Fuzz({"a.test:5000/team/app:v1.2", "nginx@sha256:" + std::string(64, 'a')},
       [](const std::string& text) {
         const auto image = oci::Reference::Parse(text);
         if (!image.ok()) return false;
         const std::string in_url = image->path + "/" + image->Version();
         EXPECT_EQ(in_url.find_first_of("?#%\\ \n"), std::string::npos);
         EXPECT_EQ(in_url.find("/."), std::string::npos);
         return true;
       });
}

}  // namespace
}  // namespace trimtab
