// Rollouts and `trimtab rollout`. The test plays the pods; ./dev e2e has real
// ones.
#include <future>

#include "absl/strings/str_join.h"
#include "integration_tests/rig/built_in.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kRollout[] = "Rollout/web";
constexpr char kBlueGreen[] = "{strategy: {type: BlueGreen}}";

class RolloutsTest : public BuiltInTest {
 protected:
  void Roll(const std::string& image,
            const std::string& spec = kBlueGreen) const {
    json::Value rollout = Yaml(absl::StrCat(
        "{kind: Rollout, metadata: {name: web}, spec: {serviceAccountName: "
        "robot, service: {ports: [{port: 80}]}, "
        "strategy: {scaleDownDelaySeconds: 0}, template: {metadata: {labels: "
        "{app: web}}, spec: {containers: [{name: c, image: '",
        image, "'}]}}}}"));
    json::MergePatch(json::Ensure(rollout, {"spec"}), Yaml(spec));
    ASSERT_OK(TryApply(rollout));
  }

  std::string Played() const {
    PlayKubernetes(*this);
    return Ready(kRollout);
  }

  void Live(const std::string& image,
            const std::string& spec = kBlueGreen) const {
    Roll(image, spec);
    ASSERT_EVENTUALLY(Played(), StartsWith("True"));
  }

  // The image of the Deployment that a Service selects.
  std::string Behind(const std::string& service) const {
    return Field("Deployment/web-" + Field("Service/" + service,
                                           "/spec/selector/trimtab.io~1slot"),
                 "/spec/template/spec/containers/0/image");
  }

  std::string Command(std::vector<std::string> words) const {
    words.insert(words.begin(), "rollout");
    words.insert(words.end(), {"web", "-n", name_, "--timeout=1m"});
    auto result = std::async(std::launch::async, TrimtabAsAdmin, words);
    while (result.wait_for(std::chrono::milliseconds(20)) !=
           std::future_status::ready)
      PlayKubernetes(*this);
    return result.get();
  }
};

TEST_F(RolloutsTest,
       APreviewWaitsForItsOwnPromotionAndTheServiceKeepsItsAddress) {
  Live("one");
  const std::string address = Field("Service/web", "/spec/clusterIP");
  EXPECT_THAT(Command({"promote"}), HasSubstr("no revision is under way"));
  Roll("slow");
  ASSERT_EVENTUALLY((Played(), Behind("web-preview")), "slow");
  EXPECT_THAT(Command({"promote", "--no-wait"}),
              StartsWith("Revision 1 is live"));
  AwaitRest("rollouts");
  EXPECT_EQ(Behind("web"), "one");
  // That promotion was not for this one.
  Roll("two");
  ASSERT_EVENTUALLY(Played(), StartsWith("False AwaitingPromotion"));
  EXPECT_THAT(Condition(kRollout, "Available"), StartsWith("True"));
  ExpectSilence({"rollouts"});
  Restore({"Rollout", "ControllerRevision", "Deployment", "Service"},
          {"rollouts"});
  ASSERT_EVENTUALLY(Played(), StartsWith("False AwaitingPromotion"));
  EXPECT_EQ(Behind("web") + Behind("web-preview"), "onetwo");
  EXPECT_EQ(Field("Service/web", "/spec/clusterIP"), address);

  const std::string uid = Uid("Service/web");
  EXPECT_THAT(Command({"promote", "--revision=2"}),
              HasSubstr("it is revision 3 by now"));
  EXPECT_THAT(Command({"promote"}), HasSubstr("Revision 3 is live"));
  EXPECT_EQ(Behind("web"), "two");
  ASSERT_EVENTUALLY(Names("Deployment"), ElementsAre("web-3"));
  EXPECT_EQ(Uid("Service/web"), uid);
  EXPECT_THAT(Field(kRollout, "/metadata/annotations"),
              Not(HasSubstr("trimtab.io/promote")));
}

TEST_F(RolloutsTest, AnUndoTakesOverThePodsThatAreStillThere) {
  const std::string spec =
      "{strategy: {type: BlueGreen, promotion: Automatic, "
      "scaleDownDelaySeconds: 600}}";
  Live("one", spec);
  const std::string first = Uid("Deployment/web-1");
  Live("two", spec);
  EXPECT_THAT(Command({"undo"}), HasSubstr("Revision 3 is live"));
  EXPECT_EQ(Behind("web"), "one");
  EXPECT_THAT(Names("Deployment"), ElementsAre("web-1", "web-2"));
  EXPECT_EQ(Uid("Deployment/web-1"), first);
}

TEST_F(RolloutsTest,
       ARevisionThatMissesItsDeadlineIsWithdrawnAndStrategiesCanChange) {
  int revision = 1;
  Live("one", "{}");
  for (const char* type : {"Rolling", "Recreate", "BlueGreen", "Rolling"}) {
    const std::string spec =
        absl::StrCat("{revisionHistoryLimit: 1, strategy: {type: ", type, "}}");
    Roll("bad", spec);
    ASSERT_EVENTUALLY(
        Played(), StartsWith(absl::StrCat("False DeadlineExceeded: Revision ",
                                          ++revision, " was withdrawn")));
    EXPECT_EQ(Behind("web"), "one");
    EXPECT_THAT(Condition(kRollout, "Progressing"), StartsWith("False"));
    ASSERT_EVENTUALLY((Played(), Names("Deployment")), ElementsAre("web-1"));
    EXPECT_THAT(Command({"undo"}), HasSubstr("Revision 1 is live"));
  }
  ASSERT_EVENTUALLY(Names("ControllerRevision"), ElementsAre("web-1", "web-5"));
  EXPECT_FALSE(Exists("Service/web-preview"));
}

TEST_F(RolloutsTest, AFirstRevisionKeepsItsPodsAndOneThatIsRefusedIsWithdrawn) {
  Roll("slow");
  ASSERT_EVENTUALLY((Played(), Field("Deployment/web-1", "/status/replicas")),
                    "1");
  Patch("Deployment/web-1",
        "{status: {replicas: 2, readyReplicas: 1, availableReplicas: 1}}",
        "status");
  ASSERT_EVENTUALLY(Field(kRollout, "/status/availableReplicas"), "1");
  Roll("two");
  ASSERT_EVENTUALLY(Played(), StartsWith("False AwaitingPromotion"));
  EXPECT_EQ(Behind("web"), "slow");
  Roll(
      "three",
      "{progressDeadlineSeconds: 1, replicas: 3, template: {spec: {typo: 1}}}");
  ASSERT_EVENTUALLY(Played(), HasSubstr("could not be written"));
  EXPECT_EQ(Field("Deployment/web-1", "/spec/replicas"), "3");
}

TEST_F(RolloutsTest, HooksGateARevisionAndAFailedPostHookSwitchesBack) {
  const auto hooks = [](const std::string& pre, const std::string& post) {
    return absl::StrCat(
        "{strategy: {type: BlueGreen, promotion: Automatic}, hooks: {pre: {",
        pre, "}, post: {", post, "}}}");
  };
  Live("one",
       hooks("command: ['false'], failurePolicy: Ignore", "command: ['true']"));
  Roll("two", hooks("command: [migrate]", "command: [check]"));
  ASSERT_EVENTUALLY(Played(), HasSubstr("waits for the Job web-2-pre"));
  EXPECT_EQ(Field("Job/web-2-pre", "/spec/template/spec/containers/0/image"),
            "two");
  EXPECT_EQ(Field("Job/web-2-pre", "/spec/template/metadata/labels/app"), "");
  // A newer template waits until the migration has ended.
  Roll("three", hooks("command: ['true']", "command: [check]"));
  AwaitRest("rollouts");
  EXPECT_THAT(Names("Job"), ElementsAre("web-2-pre"));
  EXPECT_THAT(Names("Deployment"), ElementsAre("web-1"));
  EndJob(*this, "web-2-pre", true);
  ASSERT_EVENTUALLY(Played(), HasSubstr("waits for the Job web-3-post"));
  EXPECT_EQ(Behind("web"), "three");
  EXPECT_EQ(Field("Job/web-3-pre", "/spec/suspend") +
                Field("Job/web-3-post", "/spec/suspend"),
            "truefalse");
  EndJob(*this, "web-3-post", false);
  ASSERT_EVENTUALLY(Played(), StartsWith("False HookFailed"));
  EXPECT_EQ(Behind("web"), "one");

  Roll("three", hooks("command: [hang]", "command: ['true']"));
  Command({"retry", "--no-wait"});
  ASSERT_EVENTUALLY(Played(), HasSubstr("web-4-pre"));
  EXPECT_THAT(Command({"abort"}), HasSubstr("Revision 1 is live"));
  ASSERT_EVENTUALLY(Names("Job"), IsEmpty());
  Roll("three", hooks("command: ['true']", "command: ['true']"));
  EXPECT_THAT(Command({"retry"}), HasSubstr("Revision 5 is live"));
}

TEST_F(RolloutsTest, ItFollowsAStreamWithoutTouchingItsSpecAndScales) {
  const auto tag = [&](const std::string& image) {
    Apply(
        "{kind: ImageStream, metadata: {name: app}, spec: {tags: [{name: "
        "latest, reference: true, from: {name: " +
        image + "}}]}}");
  };
  Roll("", "{triggers: [{container: c, from: {name: app}}]}");
  ASSERT_EVENTUALLY(Played(), StartsWith("False WaitingForImage"));
  for (const char* image : {"one", "two"}) {
    tag(image);
    ASSERT_EVENTUALLY((Played(), Field(kRollout, "/status/history/0/images/0") +
                                     Field(kRollout, "/status/next")),
                      image);
    EXPECT_EQ(Behind("web"), image);
  }
  EXPECT_EQ(Field(kRollout, "/metadata/generation"), "1");
  EXPECT_THAT(Command({"undo"}), HasSubstr("Revision 3 is live"));
  EXPECT_EQ(Behind("web"), "one");

  Patch(
      kRollout,
      "{spec: {paused: true, triggers: [{container: c, from: {name: app}}]}}");
  Patch(kRollout, "{spec: {replicas: 4}}", "scale");
  ASSERT_EVENTUALLY((Played(), Field(kRollout, "/status/availableReplicas")),
                    "4");
  EXPECT_THAT(Ready(kRollout), StartsWith("False RolloutPaused"));
  Patch(kRollout, "{spec: {paused: false, test: true}}");
  ASSERT_EVENTUALLY(
      (Played(), Behind("web") + Field("Deployment/web-1", "/spec/replicas")),
      "two0");
}

TEST_F(RolloutsTest, ADeletedChildKeepsServingUntilItsOwnerLetsItGo) {
  Live("one");
  const std::string uid = Uid("Service/web");
  Delete("Service/web");
  Delete("Deployment/web-1");
  ASSERT_EVENTUALLY(Exists("Deployment/web-2"), true);
  AwaitRest("rollouts");
  EXPECT_EQ(
      Field("Service/web", "/spec/selector/trimtab.io~1slot") + Behind("web"),
      "1one");
  ASSERT_EVENTUALLY((Played(), Names("Deployment")), ElementsAre("web-2"));
  EXPECT_EQ(Behind("web"), "one");
  EXPECT_EQ(Uid("Service/web"), uid);
  ASSERT_EVENTUALLY(Condition(kRollout, "ChildDeleted"),
                    AllOf(HasSubstr("Service"), Not(HasSubstr("Deployment"))));
  ExpectSilence({"rollouts"});
  EXPECT_THAT(TrimtabAsAdmin({"release", "service/web", "-n", name_}),
              Not(StartsWith("exit")));
  ASSERT_EVENTUALLY(Uid("Service/web"), AllOf(Not(uid), Not(IsEmpty())));
}

TEST_F(RolloutsTest, NothingHangsWhenItsAccountGoesFirst) {
  Live("one");
  Delete("RoleBinding/rollouts");
  Delete("ServiceAccount/robot");
  Delete(kRollout);
  ASSERT_EVENTUALLY(
      Exists(kRollout) || Exists("Service/web") || Exists("Deployment/web-1"),
      false);
}

TEST_F(RolloutsTest, NorWhenItIsReleased) {
  Live("one");
  Patch(kRollout, "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  Delete(kRollout);
  EXPECT_THAT(TrimtabAsAdmin({"release", "rollout/web", "-n", name_}),
              StartsWith("Removed"));
  ASSERT_EVENTUALLY(Exists("Service/web") || Exists("Deployment/web-1"), false);
}

TEST_F(RolloutsTest, NorWhenItsNamespaceGoes) {
  Live("one");
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Exists("Namespace/$N"), false);
}

TEST_F(RolloutsTest, NeitherAnOldCopyNorAnOrphaningDeleteCostsThePods) {
  Live("one");
  const std::string old_state = Field(kRollout, "/metadata/annotations");
  Live("two", "{strategy: {type: BlueGreen, promotion: Automatic}}");
  ASSERT_EVENTUALLY(Names("Deployment"), ElementsAre("web-2"));
  const std::string uid = Uid("Deployment/web-2");
  Patch(kRollout, "{metadata: {annotations: " + old_state + "}}");
  AwaitRest("rollouts");
  EXPECT_EQ(Uid("Deployment/web-2") + Behind("web"), uid + "two");

  api::Write orphan = WriteOf(api::Write::VERB_DELETE, kRollout);
  orphan.set_propagation(api::Write::PROPAGATION_ORPHAN);
  ASSERT_OK(Send(Admin(), orphan));
  ASSERT_EVENTUALLY(Exists(kRollout), false);
  EXPECT_EQ(Field("Deployment/web-2", "/metadata/finalizers"), "");
  Live("two");
  EXPECT_EQ(Uid("Deployment/web-2") + Field(kRollout, "/status/live/revision"),
            uid + "2");
}

TEST_F(RolloutsTest, ItSurvivesAKillAtEveryWrite) {
  const std::string spec =
      "{strategy: {type: BlueGreen}, revisionHistoryLimit: 0, hooks: {pre: "
      "{command: ['true']}}}";
  Live("v1", spec);
  int revision = 1;
  KillTrials().KillAtEveryWrite(
      15,
      [&](const auto& revive) {
        const Audit audit;
        const std::string before = absl::StrCat("v", revision);
        const std::string name = absl::StrCat("web-", ++revision);
        Roll(absl::StrCat("v", revision), spec);
        ASSERT_EVENTUALLY((revive(), Played()),
                          StartsWith("False AwaitingPromotion"));
        ASSERT_EQ(Behind("web"), before);
        Patch(kRollout,
              absl::StrCat("{metadata: {annotations: {trimtab.io/promote: '",
                           revision, "'}}}"));
        ASSERT_EVENTUALLY((revive(), Played(),
                           absl::StrJoin(Names("Deployment"), " ") +
                               absl::StrJoin(Names("ControllerRevision"), " ") +
                               Field(kRollout, "/status/retiring")),
                          name + name);
        ASSERT_EQ(Behind("web"), absl::StrCat("v", revision));
        EXPECT_EQ(std::ranges::count(audit.Writes(),
                                     "patch jobs " + name + "-pre 201"),
                  1);
      },
      [] { AwaitRest("rollouts"); });
}

TEST_F(RolloutsTest, ItsDeletionSurvivesAKillAtEveryWrite) {
  KillTrials().KillAtEveryWrite(
      3,
      [&](const auto& revive) {
        Delete(kRollout);
        ASSERT_EVENTUALLY(
            (revive(), Exists(kRollout) || !List("Service").empty() ||
                           !List("Deployment").empty() ||
                           !List("ControllerRevision").empty()),
            false);
      },
      [&] {
        Live("one");
        AwaitRest("rollouts");
      });
}

}  // namespace
}  // namespace trimtab::rig
