// ImageStreams, against a real registry.
#include "integration_tests/rig/built_in.h"
#include "integration_tests/rig/registry.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kStream[] = "ImageStream/app";

class ImageStreamsTest : public BuiltInTest {
 protected:
  ImageStreamsTest() : registry_(*this, name_) {}
  // Left there, it would keep asking the registry.
  ~ImageStreamsTest() override {
    Send(Admin(), WriteOf(api::Write::VERB_DELETE, kStream)).IgnoreError();
  }

  void Stream(const std::string& tag = "", const std::string& more = "") const {
    Apply(absl::StrCat(
        "{kind: ImageStream, metadata: {name: app}, spec: {serviceAccountName: "
        "robot, ",
        more, "tags: [{name: stable, from: {name: $N.test/app:v1}, ", tag,
        "}]}}"));
  }

  void Login(const std::string& password) const {
    Apply(absl::StrCat(
        R"({kind: Secret, metadata: {name: login}, type: kubernetes.io/dockerconfigjson,
        stringData: {.dockerconfigjson: '{"auths": {"$N.test": {"username": "ada", "password": ")",
        password, R"("}}}'}})"));
  }

  void AllowTheOther() const {
    Patch("ImageRegistry/$N",
          "{spec: {alsoAllow: ['" + registry_.other_url() + "']}}");
  }

  void Workload(const std::string& kind, const std::string& name,
                const std::string& triggers) const {
    const std::string pod =
        "template: {metadata: {labels: {a: b}}, spec: {restartPolicy: " +
        std::string(kind == "CronJob" ? "Never" : "Always") +
        ", initContainers: [{name: i, image: old}], containers: [{name: side, "
        "image: old}, {name: main, image: old}]}}";
    Apply(absl::StrCat(
        "{kind: ", kind, ", metadata: {name: ", name,
        ", annotations: {image.openshift.io/triggers: '", triggers,
        "'}}, spec: {",
        kind == "CronJob"
            ? "schedule: '@daily', jobTemplate: {spec: {" + pod + "}}"
            : "selector: {matchLabels: {a: b}}, " + pod,
        "}}"));
  }

  static std::string Trigger(const std::string& path,
                             const std::string& more = "") {
    return absl::StrCat(
        R"({"from": {"kind": "ImageStreamTag", "name": "app:stable"}, "fieldPath": ")",
        path, "\"", more, "}");
  }

  std::string Item(const std::string& field = "image", int age = 0) const {
    return Field(kStream,
                 absl::StrCat("/status/tags/0/items/", age, "/", field));
  }
  std::string Pinned(const std::string& digest) const {
    return registry_.host() + "/app@" + digest;
  }

  Registry registry_;
};

TEST_F(ImageStreamsTest,
       ATagStaysPinnedThroughARestartAndARestoreUntilItIsAskedToMove) {
  const std::string first = registry_.PutImage("v1", "1");
  Stream();
  ASSERT_EVENTUALLY(Ready(kStream), StartsWith("True"));
  EXPECT_EQ(Item("dockerImageReference"), Pinned(first));
  const std::string second = registry_.PutImage("v1", "2");
  ExpectSilence({"image-streams"});
  Restore({"ImageStream"}, {"image-streams"});
  ASSERT_EVENTUALLY(Item(), first);
  // As `kubectl replace` would.
  Patch(kStream, "{metadata: {annotations: null}}");
  ASSERT_EVENTUALLY(Field(kStream, "/metadata/annotations"), HasSubstr(first));

  Patch(kStream,
        "{spec: {tags: [{name: stable, from: {name: $N.test/app:v1}, "
        "generation: 1}]}}");
  ASSERT_EVENTUALLY(Item(), second);
  EXPECT_EQ(Item("image", 1), first);
}

TEST_F(ImageStreamsTest, AScheduleFollowsTheTagByHeadAndKeepsALimitedHistory) {
  std::vector<std::string> digests = {registry_.PutImage("v1", "0")};
  Stream("importPolicy: {scheduled: true, intervalSeconds: 1}",
         "historyLimit: 2, ");
  for (const char* mark : {"1", "2"}) {
    ASSERT_EVENTUALLY(Item(), digests.back());
    digests.push_back(registry_.PutImage("v1", mark));
  }
  ASSERT_EVENTUALLY(Item(), digests[2]);
  EXPECT_EQ(Item("image", 1), digests[1]);
  EXPECT_EQ(Item("image", 2), "");
  const auto count = [&](const char* line) {
    return std::ranges::count(registry_.Requests(), line);
  };
  const Audit audit;
  const auto heads = count("HEAD v2/app/manifests/v1 none");
  ASSERT_EVENTUALLY(count("HEAD v2/app/manifests/v1 none"),
                    ::testing::Gt(heads + 1));
  EXPECT_EQ(count("GET v2/app/manifests/v1 none"), 3);
  EXPECT_THAT(audit.Writes(), IsEmpty());
}

TEST_F(ImageStreamsTest,
       ItLogsInAndTriesARefusalAgainOnlyWhenSomethingChanges) {
  const std::string digest = registry_.PutImage("v1", "1");
  registry_.Behave("{auth: basic}");
  Login("wrong-one");
  Stream("", "pullSecrets: [login], ");
  ASSERT_EVENTUALLY(Ready(kStream),
                    AllOf(StartsWith("False ImportFailed"),
                          HasSubstr("refuses the pull Secret")));
  AwaitRest("image-streams");
  EXPECT_THAT(registry_.Requests(), SizeIs(2));
  Login("hunter22");
  ASSERT_EVENTUALLY(Item(), digest);
}

TEST_F(ImageStreamsTest,
       ItCallsOnlyWhatIsAllowedAndARedirectTakesNoCredentials) {
  const std::string digest = registry_.PutImage("v1", "1");
  Login("hunter22");
  int generation = 0;
  for (const char* behaviour :
       {"{auth: token}", "{auth: basic, redirect: true}"}) {
    registry_.Behave(behaviour);
    Stream(absl::StrCat("generation: ", ++generation),
           "pullSecrets: [login], ");
    ASSERT_EVENTUALLY(Ready(kStream),
                      HasSubstr("does not allow " + registry_.other_url()));
    EXPECT_THAT(registry_.Requests(), Each(Not(HasSubstr("other:"))));
  }
  registry_.Behave("{auth: token, redirect: true}");
  AllowTheOther();
  ASSERT_EVENTUALLY(Item(), digest);
  EXPECT_THAT(registry_.Requests(),
              AllOf(Contains("GET other:token Basic"),
                    Contains("GET v2/app/manifests/v1 Bearer"),
                    Contains("GET other:v2/app/manifests/v1 none"),
                    Each(Not(::testing::MatchesRegex(".*other:v2.* B.*")))));

  Patch(kStream,
        "{spec: {tags: [{name: stable, from: {name: unknown.test/app}}]}}");
  ASSERT_EVENTUALLY(Ready(kStream),
                    HasSubstr("no ImageRegistry allows unknown.test"));
  EXPECT_EQ(Item(), digest);
}

TEST_F(ImageStreamsTest, ARateLimitIsWaitedOutByEveryTag) {
  const std::string digest = registry_.PutImage("v1", "1");
  registry_.Behave("{retryAfter: 3}");
  const absl::Time start = absl::Now();
  Stream("}, {name: x, from: {name: $N.test/app:v1}");
  ASSERT_EVENTUALLY(Ready(kStream), HasSubstr("answered 429"));
  const size_t refused = registry_.Requests().size();
  EXPECT_LE(refused, 1 + ((absl::Now() - start) / absl::Seconds(3)));
  registry_.Behave("{}");
  ASSERT_EVENTUALLY(Item(), digest);
  EXPECT_GE(absl::Now() - start, absl::Seconds(3));
}

TEST_F(ImageStreamsTest, ContentThatIsNotWhatWasAskedForOrIsTooLargeIsRefused) {
  const std::string digest = registry_.PutImage("v1", "1");
  registry_.Behave("{padding: 1}");
  Apply(
      "{kind: ImageStream, metadata: {name: app}, spec: {tags: [{name: a, "
      "from: {name: '" +
      Pinned(digest) + "'}}]}}");
  ASSERT_EVENTUALLY(Ready(kStream), HasSubstr("sent something other than"));
  registry_.Behave("{padding: 5000000}");
  Stream();
  ASSERT_EVENTUALLY(Ready(kStream), HasSubstr("more than 4 MiB"));
}

TEST_F(ImageStreamsTest,
       AnIndexIsKeptWholeOrGivesOnePlatformAndSignaturesAreListed) {
  const auto entry = [&](const std::string& mark, const std::string& more) {
    return absl::StrCat(
        "{mediaType: application/vnd.oci.image.manifest.v1+json, size: 1, "
        "digest: '",
        registry_.PutImage("", mark), "', ", more, "}");
  };
  const std::string index = registry_.PutManifest(
      "v1",
      absl::StrCat(
          "{manifests: [",
          entry("a", "platform: {os: linux, architecture: amd64}"), ",",
          entry("b", "platform: {os: linux, architecture: arm64, variant: v8}"),
          ",", entry("c", "platform: {os: unknown, architecture: unknown}"),
          "]}"));
  const std::string arm = registry_.PutImage("", "b");
  const std::string referrers = absl::StrCat(
      "{manifests: [",
      entry("s", "artifactType: application/vnd.cncf.notary.signature"), ",",
      entry("t", "artifactType: application/spdx+json"), "]}");
  registry_.PutManifest("sha256-" + index.substr(7), referrers);
  registry_.PutManifest(
      "sha256-" + index.substr(7) + ".sig",
      "{layers: [{annotations: {dev.cosignproject.cosign/signature: one}}]}");
  Stream();
  ASSERT_EVENTUALLY(
      Item("signatures/1"),
      AllOf(HasSubstr("notation"), HasSubstr(registry_.PutImage("", "s"))));
  EXPECT_EQ(Item("signatures/0/type"), "cosign");
  EXPECT_EQ(Item("signatures/2"), "");
  EXPECT_EQ(Item(), index);
  EXPECT_EQ(Item("platforms"), R"(["linux/amd64","linux/arm64/v8"])");

  registry_.Behave("{referrers: true}");
  registry_.PutManifest("listed-" + arm.substr(7), referrers);
  Stream("importPolicy: {platform: linux/arm64}");
  ASSERT_EVENTUALLY(Item("signatures/0/type"), "notation");
  EXPECT_EQ(Item(), arm);
  Stream("importPolicy: {platform: linux/arm}");
  ASSERT_EVENTUALLY(Ready(kStream),
                    HasSubstr("its platforms are linux/amd64, linux/arm64/v8"));
}

TEST_F(ImageStreamsTest, AWholeRepositoryIsImportedOnceAndAReferenceNotAtAll) {
  for (const char* tag : {"a", "b", "c", "sha256-0.sig"})
    registry_.PutImage(tag, tag);
  Apply(
      "{kind: ImageStream, metadata: {name: app}, spec: "
      "{dockerImageRepository: $N.test/app, "
      "tags: [{name: a, reference: true, from: {name: elsewhere.test/app}}]}}");
  ASSERT_EVENTUALLY(Ready(kStream),
                    AllOf(StartsWith("True"), HasSubstr("names no account")));
  registry_.PutImage("d", "d");
  ExpectSilence({"image-streams"});
  EXPECT_THAT(json::ArrayAt(Get(kStream), {"status", "tags"}), SizeIs(3));
  EXPECT_EQ(Item("dockerImageReference"), "elsewhere.test/app");
  EXPECT_EQ(Field(kStream, "/status/tags/2/items/0/image"),
            registry_.PutImage("c", "c"));
}

TEST_F(ImageStreamsTest, WorkloadsFollowTheirTriggersAndABadOneHoldsNoOtherUp) {
  const std::string image = Pinned(registry_.PutImage("v1", "1"));
  const std::string main =
      Trigger(R"(spec.template.spec.containers[?(@.name==\"main\")].image)");
  Workload("Deployment", "a",
           "[" + main + "," +
               Trigger("spec.template.spec.initContainers[0].image",
                       R"(, "paused": true)") +
               "]");
  Workload(
      "CronJob", "b",
      "[" +
          Trigger(
              "spec.jobTemplate.spec.template.spec.initContainers[0].image") +
          "]");
  Workload("StatefulSet", "c",
           "[" + main + "," +
               Trigger("spec.template.spec.containers[1].image") + "]");
  Stream();
  ASSERT_EVENTUALLY(Ready(kStream), AllOf(StartsWith("False InvalidTrigger"),
                                          HasSubstr("/c: two triggers")));
  EXPECT_EQ(
      Field("CronJob/b",
            "/spec/jobTemplate/spec/template/spec/initContainers/0/image"),
      image);
  const auto images = [&](const char* workload) {
    return absl::StrCat(
        Field(workload, "/spec/template/spec/initContainers/0/image"), " ",
        Field(workload, "/spec/template/spec/containers/0/image"), " ",
        Field(workload, "/spec/template/spec/containers/1/image"));
  };
  EXPECT_EQ(images("Deployment/a"), "old old " + image);
  EXPECT_EQ(images("StatefulSet/c"), "old old old");
  Workload("StatefulSet", "c",
           "[" + Trigger("spec.template.spec.containers[2].image") + "]");
  ASSERT_EVENTUALLY(Ready(kStream), HasSubstr("names no container"));
  // It undoes the image, as a user's own apply would.
  Workload("Deployment", "a", "[" + main + "]");
  ASSERT_EVENTUALLY(images("Deployment/a"), "old old " + image);
  ExpectSilence({"image-streams"});
}

TEST_F(ImageStreamsTest,
       AnotherNamespaceFollowsOnlyIfTheStreamNamesItAndItsAccountMay) {
  const std::string image = Pinned(registry_.PutImage("v1", "1"));
  const Corner other(Admin(), name_ + "-other");
  other.Apply(absl::StrCat(
      R"({kind: Deployment, metadata: {name: a, annotations: {image.openshift.io/triggers:
      '[{"from": {"kind": "ImageStreamTag", "name": "app:stable", "namespace": ")",
      name_, R"("}, "fieldPath": "spec.template.spec.containers[0].image"}]'}},
      spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: old}]}}}})"));
  Stream("", "triggerNamespaces: [$N-other], ");
  ASSERT_EVENTUALLY(Ready(kStream), StartsWith("False Forbidden"));
  other.Apply(
      "{kind: RoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, "
      "name: trimtab-for-image-streams}, "
      "subjects: [{kind: ServiceAccount, name: robot, namespace: " +
      name_ + "}]}");
  ASSERT_EVENTUALLY(
      other.Field("Deployment/a", "/spec/template/spec/containers/0/image"),
      image);
}

TEST_F(ImageStreamsTest, WhatItRemembersTakesTheRightToImpersonate) {
  registry_.PutImage("v1", "1");
  Stream();
  ASSERT_EVENTUALLY(Ready(kStream), StartsWith("True"));
  const auto gateway =
      Gateway(TokenOf(Grant("labeller",
                            "[{apiGroups: [trimtab.io], resources: "
                            "[imagestreams], verbs: [patch]}]")));
  const auto annotate = [&](const std::string& key) {
    return Send(*gateway,
                WriteOf(api::Write::VERB_MERGE_PATCH, kStream,
                        "{metadata: {annotations: {" + key + ": x}}}"))
        .status();
  };
  ASSERT_EVENTUALLY(annotate("note"), absl::OkStatus());
  EXPECT_THAT(
      annotate("trimtab.io/state"),
      Fails(absl::StatusCode::kPermissionDenied, "may not impersonate"));
}

TEST_F(ImageStreamsTest, ItSurvivesAKillAtEveryWrite) {
  Workload("Deployment", "a",
           "[" + Trigger("spec.template.spec.containers[0].image") + "]");
  std::string before = registry_.PutImage("v1", "0");
  Stream();
  ASSERT_EVENTUALLY(Ready(kStream), StartsWith("True"));
  int round = 0;
  KillTrials().KillAtEveryWrite(
      3,
      [&](const auto& revive) {
        const std::string digest =
            registry_.PutImage("v1", absl::StrCat(++round));
        Stream(absl::StrCat("generation: ", round));
        ASSERT_EVENTUALLY((revive(), Ready(kStream)), StartsWith("True"));
        EXPECT_EQ(
            Field("Deployment/a", "/spec/template/spec/containers/0/image"),
            Pinned(digest));
        EXPECT_EQ(Item(), digest);
        EXPECT_EQ(Item("image", 1), std::exchange(before, digest));
      },
      [] { AwaitRest("image-streams"); });
}

}  // namespace
}  // namespace trimtab::rig
