// Builds, BuildConfigs and `trimtab build`. The test plays the builder; ./dev
// e2e has a real one.
#include <future>

#include "integration_tests/rig/built_in.h"
#include "integration_tests/rig/registry.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kConfig[] = "BuildConfig/app";

class BuildsTest : public BuiltInTest {
 protected:
  BuildsTest() : registry_(*this, name_) {
    Apply(R"(
kind: BuildProfile
metadata: {name: $N}
spec:
  template:
    spec:
      nodeSelector: {pool: builds}
      containers: [{name: build, image: builder, env: [{name: DRIVER, value: vfs}]}]
---
{kind: ImageStream, metadata: {name: app}, spec: {outputRepository: $N.test/app}}
)");
  }

  void Config(const std::string& spec = "{}") const {
    json::Value config = Yaml(
        "{kind: BuildConfig, metadata: {name: app}, spec: {serviceAccountName: "
        "robot, profile: $N, "
        "source: {dockerfile: first}, output: {to: {name: 'app:latest'}}}}");
    json::MergePatch(json::Ensure(config, {"spec"}), Yaml(spec));
    ASSERT_OK(TryApply(config));
  }

  std::string Phase(int number) const {
    return Field(absl::StrCat("Build/app-", number), "/status/phase");
  }
  static std::string JobOf(int number) {
    return absl::StrCat("app-", number, "-build");
  }
  bool Runs(int number) const { return Exists("Job/" + JobOf(number)); }
  std::string Newest() const {
    return Field("ImageStream/app", "/status/tags/0/items/0/image");
  }

  void Request(int number) const {
    Patch(kConfig,
          absl::StrCat("{metadata: {annotations: {trimtab.io/build-request: r",
                       number, "}}}"));
    ASSERT_EVENTUALLY(Phase(number), Not(IsEmpty()));
  }

  void PodIs(int number, const std::string& phase,
             const json::Value& state) const {
    ASSERT_EVENTUALLY(Runs(number), true);
    const std::string job = JobOf(number);
    Apply(absl::StrCat("{kind: Pod, metadata: {name: ", job,
                       ", labels: {trimtab.io/build: app-", number,
                       "}, ownerReferences: [{apiVersion: batch/v1, kind: Job, "
                       "controller: true, name: ",
                       job, ", uid: ", Uid("Job/" + job),
                       "}]}, spec: {serviceAccountName: robot, restartPolicy: "
                       "Never, containers: [{name: build, image: builder}]}}"));
    Patch("Pod/" + job,
          absl::StrCat("{status: {phase: ", phase,
                       ", containerStatuses: [{name: build, state: ",
                       json::Serialize(state), "}]}}"),
          "status");
  }

  void End(int number, int code, const std::string& message,
           const std::string& reason = "") const {
    PodIs(
        number, code == 0 ? "Succeeded" : "Failed",
        json::Object{
            {"terminated",
             {{"exitCode", code}, {"message", message}, {"reason", reason}}}});
    EndJob(*this, JobOf(number), code == 0);
  }

  std::string Push(int number) const {
    std::string digest = registry_.PutImage("latest", absl::StrCat(number));
    End(number, 0, digest + "\n");
    return digest;
  }

  Registry registry_;
};

TEST_F(BuildsTest, TheJobKeepsTheContractAndItsDigestLandsInTheStream) {
  Apply("{kind: Secret, metadata: {name: push}}");
  Config(
      R"({source: {dockerfile: 'RUN echo $(HOME) $$', git: {uri: u}}, output: {pushSecret: push}, nodeSelector: {pool: mine, disk: fast},
             env: [{name: DRIVER, value: mine}, {name: OUTPUT_IMAGE, value: mine}, {name: EXTRA, value: x}]})");
  ASSERT_EVENTUALLY(Phase(1), "Pending");
  const auto pod = [&](const char* pointer) {
    return Field("Job/app-1-build",
                 absl::StrCat("/spec/template/spec/", pointer));
  };
  EXPECT_EQ(pod("serviceAccountName") + pod("automountServiceAccountToken") +
                pod("nodeSelector"),
            R"(robotfalse{"disk":"fast","pool":"builds"})");
  EXPECT_THAT(pod("containers/0/env"),
              AllOf(HasSubstr("RUN echo $$(HOME) $$$$"),
                    HasSubstr(registry_.host() + "/app:latest"),
                    HasSubstr("EXTRA"), Not(HasSubstr("mine"))));
  EXPECT_EQ(pod("containers/0/volumeMounts/0/mountPath"),
            "/var/run/build/push");
  PodIs(1, "Running", json::Object{{"running", json::Object()}});
  ASSERT_EVENTUALLY(Phase(1), "Running");
  const std::string digest = Push(1);
  ASSERT_EVENTUALLY(Newest(), digest);
  ASSERT_EVENTUALLY(Ready("Build/app-1"), StartsWith("True Complete"));
  EXPECT_EQ(Field("Build/app-1", "/status/image"),
            registry_.host() + "/app@" + digest);
  const std::vector<std::string> controllers = {"builds", "build-configs",
                                                "image-streams"};
  ExpectSilence(controllers);
  EXPECT_EQ(Field("Job/app-1-build", "/spec/suspend"), "true");

  Restore({"BuildConfig", "Build", "ImageStream"}, controllers);
  ASSERT_EVENTUALLY(Phase(1), "Complete");
  EXPECT_THAT(Names("Build"), ElementsAre("app-1"));
  ASSERT_EVENTUALLY(Newest(), digest);
  // As `kubectl replace` would.
  Patch("ImageStream/app", "{metadata: {annotations: null}}");
  ASSERT_EVENTUALLY(
      Field("ImageStream/app", "/metadata/annotations/trimtab.io~1pushed"),
      HasSubstr(digest));
}

TEST_F(BuildsTest,
       ItBuildsOnceForEachChangeOfTheRecipeOrTheBaseAndKeepsALimitedHistory) {
  const auto base = [&](const std::string& image) {
    Apply(
        "{kind: ImageStream, metadata: {name: base}, spec: {tags: [{name: "
        "latest, reference: true, from: {name: " +
        image + "}}]}}");
  };
  const std::string spec =
      "{from: {name: base}, successfulBuildsHistoryLimit: 1, "
      "failedBuildsHistoryLimit: 1";
  Config(spec + "}");
  ASSERT_EVENTUALLY(Ready(kConfig), StartsWith("False BaseImageMissing"));
  base("one");
  Push(1);
  base("two");
  End(2, 1, "");
  EXPECT_EQ(Field("Build/app-2", "/spec/from/name") +
                Field("Build/app-2", "/spec/triggeredBy"),
            "twoImageChange");
  Config(spec + ", completionDeadlineSeconds: 5}");
  AwaitRest("build-configs");
  EXPECT_THAT(Names("Build"), ElementsAre("app-1", "app-2"));
  Config(spec + ", source: {dockerfile: second}}");
  Push(3);
  ASSERT_EVENTUALLY(Names("Build"), ElementsAre("app-2", "app-3"));
  Config("{from: {name: 'app:latest'}}");
  ASSERT_EVENTUALLY(Ready(kConfig), HasSubstr("would build for ever"));
}

TEST_F(BuildsTest, SerialBuildsQueueAndLatestOnlySkipsThoseThatWait) {
  Config();
  ASSERT_EVENTUALLY(Runs(1), true);
  Request(2);
  Request(3);
  EXPECT_THAT(Ready("Build/app-3"), StartsWith("False Queued"));
  Push(1);
  ASSERT_EVENTUALLY(Runs(2), true);
  AwaitRest("builds");
  EXPECT_FALSE(Runs(3));
  Config("{runPolicy: SerialLatestOnly}");
  Request(4);
  ASSERT_EVENTUALLY(Ready("Build/app-3"), StartsWith("False Superseded"));
  AwaitRest("builds");
  EXPECT_EQ(Phase(2) + Phase(4), "PendingNew");
  Push(2);
  ASSERT_EVENTUALLY(Runs(4), true);
}

TEST_F(BuildsTest, OfParallelBuildsTheLaterOneWinsEvenIfItEndsFirst) {
  Config("{runPolicy: Parallel}");
  ASSERT_EVENTUALLY(Runs(1), true);
  Request(2);
  const std::string later = Push(2);
  ASSERT_EVENTUALLY(Newest(), later);
  Push(1);
  ASSERT_EVENTUALLY(Phase(1), "Complete");
  AwaitRest("image-streams");
  EXPECT_EQ(Newest(), later);
}

TEST_F(BuildsTest, AFailureShowsTheEndOfTheLogWithNoSecretInIt) {
  Apply(
      R"({kind: Secret, metadata: {name: push}, stringData: {key: "first-line\nsecond-line",
      .dockerconfigjson: '{"auths": {"a": {"auth": "YWRhOmh1bnRlcjIy"}}}'}})");
  Config("{triggers: [], output: {pushSecret: push}}");
  auto command = std::async(std::launch::async, [&] {
    return TrimtabAsAdmin(
        {"build", "start", "app", "-n", name_, "--timeout=1m"});
  });
  End(1, 2, "0\n1\n2\n3\nsecond-line\nwith hunter22\n");
  const std::string shown = "1\n2\n3\n[secret]\nwith [secret]";
  EXPECT_THAT(command.get(),
              AllOf(StartsWith("exit 1"), HasSubstr("ended with code 2"),
                    HasSubstr(shown)));
  EXPECT_EQ(Field("Build/app-1", "/status/logSnippet"), shown);

  // The kubelet keeps the last 2 KiB, which here begin inside a secret.
  const std::string token = "a" + std::string(1200, 'z');
  Apply("{kind: Secret, metadata: {name: push}, stringData: {key: " + token +
        "}}");
  Request(2);
  End(2, 1, (token + "\n" + token).substr(355));
  ASSERT_EVENTUALLY(Field("Build/app-2", "/status/logSnippet"), "[secret]");
}

TEST_F(BuildsTest, EachWayToEndHasItsReason) {
  Config("{runPolicy: Parallel, failedBuildsHistoryLimit: 9}");
  End(1, 137, "", "OOMKilled");
  for (int number = 2; number <= 4; ++number) Request(number);
  End(2, 0, "pushed");
  ASSERT_EVENTUALLY(Phase(3) + Phase(4), "PendingPending");
  EndJob(*this, JobOf(3), false, "DeadlineExceeded");
  Delete("Job/" + JobOf(4));
  int number = 0;
  for (const char* reason :
       {"OutOfMemory", "NoDigest", "DeadlineExceeded", "JobDeleted"}) {
    const std::string build = absl::StrCat("Build/app-", ++number);
    ASSERT_EVENTUALLY(Field(build, "/status/reason"), reason);
  }
  EXPECT_FALSE(Runs(4));
}

TEST_F(
    BuildsTest,
    MissingInputsHoldItAndACancelledBuildLetsTheNextStartOnlyOnceItsPodHasGone) {
  Config("{pullSecret: pull, output: {to: {name: 'other:latest'}}}");
  ASSERT_EVENTUALLY(Ready("Build/app-1"), StartsWith("False InvalidOutput"));
  Apply(
      "{kind: ImageStream, metadata: {name: other}, spec: {outputRepository: "
      "$N.test/app}}");
  ASSERT_EVENTUALLY(Ready("Build/app-1"), StartsWith("False SecretNotFound"));
  Apply("{kind: Secret, metadata: {name: pull}}");
  PodIs(1, "Running", json::Object{{"running", json::Object()}});
  Patch("Pod/app-1-build", "{metadata: {finalizers: [test.trimtab.io/slow]}}");
  Request(2);
  EXPECT_THAT(
      TrimtabAsAdmin({"build", "cancel", "app-1", "-n", name_, "--no-wait"}),
      StartsWith("app-1"));
  ASSERT_EVENTUALLY(Runs(1), false);
  AwaitRest("builds");
  EXPECT_THAT(Ready("Build/app-1"), StartsWith("False Cancelling"));
  EXPECT_FALSE(Runs(2));
  Patch("Pod/app-1-build", "{metadata: {finalizers: null}}");
  EXPECT_THAT(
      TrimtabAsAdmin({"build", "cancel", "app-1", "-n", name_, "--timeout=1m"}),
      HasSubstr("app-1: Cancelled"));
  ASSERT_EVENTUALLY(Runs(2), true);
}

TEST_F(BuildsTest, AnAccountCanNameItselfInABuildButNoOther) {
  const auto gateway = Gateway(TokenOf({name_, "robot"}));
  const auto create = [&](const std::string& account) {
    return Send(*gateway,
                WriteOf(api::Write::VERB_CREATE, "Build/" + account,
                        "{spec: {profile: none, serviceAccountName: " +
                            account + "}}"))
        .status();
  };
  ASSERT_EVENTUALLY(create("robot"), absl::OkStatus());
  EXPECT_THAT(create("operator"), Fails(absl::StatusCode::kPermissionDenied,
                                        "may not impersonate"));
  ASSERT_EVENTUALLY(Ready("Build/robot"), StartsWith("False ProfileNotFound"));
}

TEST_F(BuildsTest, ItSurvivesAKillAtEveryWrite) {
  int number = 0;
  const auto rest = [] {
    for (const char* each : {"builds", "build-configs", "image-streams"})
      AwaitRest(each);
  };
  KillTrials().KillAtEveryWrite(
      12,
      [&](const auto& revive) {
        const Audit audit;
        Config(absl::StrCat(
            "{successfulBuildsHistoryLimit: 1, source: {dockerfile: v",
            ++number, "}}"));
        ASSERT_EVENTUALLY((revive(), Phase(number)), "Pending");
        const std::string digest = Push(number);
        ASSERT_EVENTUALLY((revive(), Newest() + Phase(number)),
                          digest + "Complete");
        ASSERT_EVENTUALLY((revive(), Names("Build")),
                          ElementsAre(absl::StrCat("app-", number)));
        EXPECT_EQ(std::ranges::count(audit.Writes(),
                                     "patch jobs " + JobOf(number) + " 201"),
                  1);
      },
      rest);
}

}  // namespace
}  // namespace trimtab::rig
