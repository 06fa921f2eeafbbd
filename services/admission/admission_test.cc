#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"
#include "services/admission/registration.h"
#include "services/admission/verdict.h"

namespace trimtab::admission {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

json::Value Yaml(const std::string& text) {
  return json::ParseYaml(text).value().at(0);
}

HookSpec SpecOf(const std::string& changes) {
  json::Value hook = Yaml(
      "{metadata: {name: h}, spec: {serviceAccount: {namespace: handlers, "
      "name: a}}}");
  json::MergePatch(json::Ensure(hook, {"spec"}), Yaml(changes));
  return HookSpec::Read(hook, "suite").value();
}

std::string ReviewOf(const std::string& request) {
  return json::Serialize(
      Yaml("{apiVersion: admission.k8s.io/v1, request: " + request + "}"));
}

TEST(ReviewTest, OnlyTheRemovalOfADeletedObjectsFinalizersIsExempt) {
  const auto exempt = [](const std::string& change,
                         const std::string& deleted = "now") {
    json::Value request = Yaml(
        "{uid: u, operation: UPDATE, oldObject: {metadata: {finalizers: [a, "
        "b], deletionTimestamp: " +
        deleted + "}}}");
    const json::Value before = json::At(request, {"oldObject"});
    json::MergePatch(json::Ensure(request, {"object"}) = before, Yaml(change));
    return Review::Parse(ReviewOf(json::Serialize(request)))
        ->OnlyRemovesFinalizers();
  };
  EXPECT_TRUE(exempt("{metadata: {finalizers: [b], managedFields: [x]}}"));
  EXPECT_TRUE(exempt("{metadata: {finalizers: null}}"));
  EXPECT_FALSE(exempt("{metadata: {finalizers: null}}", "null"));
  EXPECT_FALSE(exempt("{}"));
  EXPECT_FALSE(exempt("{metadata: {finalizers: [c]}}"));
  EXPECT_FALSE(exempt("{metadata: {finalizers: null}, spec: 2}"));
  EXPECT_FALSE(exempt("{metadata: {finalizers: null, labels: {a: b}}}"));
}

TEST(ReviewTest, ADamagedReviewIsReadOrRefusedButNeverFatal) {
  const std::string whole = ReviewOf(
      R"({uid: u, operation: UPDATE, kind: {group: '', version: v1, kind: Namespace}, namespace: a,
      resource: {resource: namespaces}, userInfo: {username: "é\"", groups: [g], extra: {k: [v]}},
      object: {metadata: {}}, oldObject: {metadata: {finalizers: [a]}}})");
  const Review review = Review::Parse(whole).value();
  EXPECT_EQ(review.request.user().name(), "é\"");
  EXPECT_EQ(review.request.namespace_(), "");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 12, 1,
                 "{}[]\",:1\\\xff"[random() % 10]);
    const absl::StatusOr<Review> read = Review::Parse(text);
    refused += read.ok() ? 0 : 1;
    ASSERT_TRUE(read.ok()
                    ? json::Parse(Answer{read->OnlyRemovesFinalizers()}.Render(
                                      read->uid))
                          .ok()
                    : absl::IsInvalidArgument(read.status()));
  }
  EXPECT_GT(refused, 5000);
}

TEST(VerdictTest,
     AReplyIsCutToTheLimitsAndASecretsFindingStaysOutOfTheAuditLog) {
  v1::ReviewRequest request;
  request.set_kind("Secret");
  v1::ReviewResponse reply;
  reply.set_verdict(v1::ReviewResponse::VERDICT_DENY);
  reply.set_message("hunter2 is weak" + std::string(5000, '!'));
  for (int i = 0; i < 100; ++i) reply.add_warnings(std::string(1000, 'w'));
  const HookSpec spec = SpecOf("{mode: Warn}");
  const Answer answer =
      Judge(spec, request, Finding::Of(spec, request, reply)).answer;
  EXPECT_TRUE(answer.allowed);
  ASSERT_EQ(answer.warnings.size(), 17);
  EXPECT_EQ(answer.warnings.front().size(), 256);
  EXPECT_THAT(answer.warnings.back(), HasSubstr("hunter2"));
  EXPECT_EQ(answer.audit, "would deny this");
}

TEST(VerdictTest, AnObjectThatIsNotOneIsAFailure) {
  const HookSpec spec = SpecOf("{type: Mutating}");
  v1::ReviewRequest request;
  request.set_object("{}");
  v1::ReviewResponse reply;
  reply.set_verdict(v1::ReviewResponse::VERDICT_ALLOW);
  for (const char* object : {"[]", "{\"a\":", "null"}) {
    reply.set_object(object);
    const Verdict verdict =
        Judge(spec, request, Finding::Of(spec, request, reply));
    EXPECT_FALSE(verdict.answer.allowed);
    EXPECT_THAT(verdict.answer.message,
                HasSubstr("the object in its reply is not"));
  }
}

TEST(RegistrationTest,
     WithoutAUrlItNamesTheServiceAndEveryChangeHasANewDigest) {
  const Registration made =
      MakeRegistration(SpecOf("{}"), {.ns = "suite", .trust = "a"}, "/h/token");
  EXPECT_EQ(json::At(json::ArrayAt(made.object, {"webhooks"}).at(0),
                     {"clientConfig", "service"}),
            Yaml("{namespace: suite, name: trimtab-admission, port: 443, path: "
                 "/h/token}"));
  EXPECT_NE(
      MakeRegistration(SpecOf("{}"), {.ns = "suite", .trust = "b"}, "/h/token")
          .digest,
      made.digest);
  EXPECT_NE(MakeRegistration(SpecOf("{timeoutSeconds: 1}"),
                             {.ns = "suite", .trust = "a"}, "/h/token")
                .digest,
            made.digest);
}

TEST(RegistrationTest, WhatIsSkippedSaysWhy) {
  const HookSpec spec = SpecOf(
      "{rules: [{apiGroups: ['*'], apiVersions: [v1], resources: ['*/*'], "
      "operations: [CREATE]}], objectSelector: {matchLabels: {a: b}}}");
  const kube::Resource pods = {"v1", "Pod", "pods", true};
  const json::Value object = Yaml("{metadata: {labels: {a: b}}}");
  const auto ns = [](const std::string& name) {
    return Yaml("{metadata: {labels: {kubernetes.io/metadata.name: " + name +
                "}}}");
  };
  EXPECT_EQ(WhySkipped(spec, pods, "CREATE", object, ns("shop")), "");
  EXPECT_THAT(WhySkipped(spec, pods, "UPDATE", object, ns("shop")),
              HasSubstr("no rule"));
  EXPECT_THAT(WhySkipped(spec, {"a.b/v2", "A", "as", true}, "CREATE", object,
                         ns("shop")),
              HasSubstr("no rule"));
  EXPECT_THAT(
      WhySkipped(spec, {"v1", "Node", "nodes"}, "CREATE", object, nullptr),
      HasSubstr("no hook sees"));
  EXPECT_THAT(WhySkipped(spec, pods, "CREATE", Yaml("{}"), ns("shop")),
              HasSubstr("objectSelector"));
  for (const char* name : {"kube-system", "suite", "handlers"})
    EXPECT_THAT(WhySkipped(spec, pods, "CREATE", object, ns(name)), Not(""));
}

}  // namespace
}  // namespace trimtab::admission
