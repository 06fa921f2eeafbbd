// trimtab status, explain and release, as the person on call runs them.
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// Runs as a user who has the chart's roles for the command, and may edit the
// test's objects.
class CliTest : public OperatorTest {
 protected:
  CliTest() {
    Apply(R"(
kind: ClusterRole
metadata: {name: $N-edit}
rules: [{apiGroups: [test.trimtab.io, trimtab.io], resources: [widgets, controllers], verbs: [get, list, patch]},
        {apiGroups: [''], resources: [configmaps], verbs: [list]}]
)");
    for (const auto& [kind, role] : {std::pair{"ClusterRole", "$N-edit"},
                                     {"ClusterRole", "trimtab-cli"},
                                     {"Role", "trimtab-cli"}}) {
      Apply(absl::StrCat(
          "{kind: ", kind, "Binding, metadata: {name: $N-", role,
          ", namespace: '", kind == std::string("Role") ? "trimtab-system" : "",
          "'}, subjects: [{kind: User, name: $N}], ",
          "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ", kind,
          ", name: ", role, "}}"));
    }
    const pki::KeyPair user =
        TheSuite().plane().MakeLeaf({.subject = {{"CN", name_}}}).value();
    EXPECT_EQ(TheSuite().plane().WriteKubeconfig(
                  kubeconfig_, TheSuite().plane().address(),
                  json::Serialize(
                      {{"client-certificate-data",
                        absl::Base64Escape(user.certificate_pem)},
                       {"client-key-data", absl::Base64Escape(user.key_pem)}})),
              absl::OkStatus());
  }

  // What it printed, after "exit CODE: " if it failed.
  std::string Trimtab(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), TheSuite().root() + "/cli/trimtab");
    arguments.insert(arguments.end(), {"-n", name_});
    const os::Outcome outcome =
        os::Run({std::move(arguments),
                 {{"KUBECONFIG", kubeconfig_}, {"PATH", path_}}})
            .value();
    return outcome.exit_code == 0
               ? outcome.output
               : absl::StrCat("exit ", outcome.exit_code, ": ", outcome.error);
  }

  std::string path_ = os::Environment("PATH");
  const std::string kubeconfig_ = TheFolder().Path(name_ + ".kubeconfig");
};

TEST_F(CliTest, StatusShowsWhatIsNotReadyWithTheSuiteUpOrDown) {
  Operate();
  ReadyWidget("good", "{}");
  reconciler_.OnReconcile(
      [](auto&) { return absl::InternalError("no \x1b[2Jdisk"); });
  Widget("bad", "{}");
  ASSERT_EVENTUALLY(Ready("Widget/bad"), StartsWith("False"));
  const auto stored =
      AllOf(ContainsRegex("Widget " + name_ +
                          "/bad +ReconcilerFailed +no .\\[2Jdisk"),
            Not(HasSubstr("\x1b")), Not(HasSubstr("/good")));
  ASSERT_EVENTUALLY(
      Trimtab({"status"}),
      AllOf(stored, ContainsRegex("default .* up\n"),
            HasSubstr("Last error of " + name_),
            ContainsRegex(name_ + " +Widget +2 +1 +[01] +1 +True")));
  const json::Value report =
      json::Parse(Trimtab({"status", "-o", "json"})).value();
  EXPECT_EQ(
      json::StringAt(json::ArrayAt(report, {"notReady"}).at(0), {"reason"}),
      "ReconcilerFailed");

  Kill("orchestrator");
  ASSERT_EVENTUALLY(Trimtab({"status"}),
                    AllOf(stored, ContainsRegex("default .* down\n"),
                          HasSubstr("cannot ask the orchestrator")));
  EXPECT_THAT(Trimtab({"explain", "widget/bad"}),
              AllOf(HasSubstr("False (ReconcilerFailed)"),
                    HasSubstr("cannot get the last pass")));
}

TEST_F(CliTest, ExplainTellsTheTriggerTheReplyTheWaitAndTheConflict) {
  Operate();
  ReadyWidget("w", "{children: [" + Map("a", "{k: v}") + "]}");
  AwaitRest(name_);
  Patch("ConfigMap/a", "{data: {k: theirs}}");
  ASSERT_EVENTUALLY(
      Trimtab({"explain", "widgets.test.trimtab.io/w"}),
      AllOf(ContainsRegex("Trigger +ConfigMap " + name_ + "/a changed"),
            ContainsRegex("Reply +1 children"),
            ContainsRegex("Writes +update ConfigMap"),
            HasSubstr("was changed by kubectl-patch"),
            ContainsRegex("Children +ConfigMap .*/a is ready"),
            HasSubstr("cannot list its children of the kind Secret")));
  Apply("{kind: ConfigMap, metadata: {name: taken}}");
  Widget("w", "{children: [" + Map("taken") + "]}");
  ASSERT_EVENTUALLY(
      Trimtab({"explain", "Widget/w"}),
      AllOf(ContainsRegex("Conflicts +ConfigMap .*/taken exists"),
            HasSubstr("Next pass"), HasSubstr("Failures in a row")));
  Widget("w",
         "{children: [" + Map("absent", "{}", "update: UPDATE_KEEP") + ", " +
             Map("b", "{}",
                 "after: [{apiVersion: v1, kind: ConfigMap, name: absent}]") +
             "]}");
  ASSERT_EVENTUALLY(
      Trimtab({"explain", "widget/w", "-o", "json"}),
      HasSubstr(R"("waitingFor":["ConfigMap )" + name_ + "/b waits for"));
  EXPECT_THAT(Trimtab({"explain", "ctl/" + name_}),
              HasSubstr("True (Running)"));
}

TEST_F(CliTest,
       ReleaseRemovesOnlyOurFinalizersOfADeletedObjectAndSaysWhatStays) {
  Operate("{allowedNamespaces: [default]}");
  ReadyWidget("w",
              "{children: [{object: {apiVersion: v1, kind: ConfigMap, "
              "metadata: {name: $N, namespace: default}}}]}");
  Apply("{kind: Widget, metadata: {name: w, finalizers: [example.com/other]}}",
        "other");
  EXPECT_THAT(Trimtab({"release", "widget/w"}),
              AllOf(StartsWith("exit 1"), HasSubstr("is not being deleted")));
  // The whole application goes at once, with its rights.
  Delete("ClusterRoleBinding/$N-operator");
  ASSERT_EVENTUALLY(Ready("Controller/$N"), StartsWith("False Forbidden"));
  Delete("Controller/$N");
  Delete("Widget/w");
  ASSERT_EVENTUALLY(Trimtab({"explain", "widget/w"}),
                    AllOf(HasSubstr("Deleting since"), HasSubstr("cannot list"),
                          HasSubstr("trimtab release")));

  EXPECT_THAT(Trimtab({"release", "widget/w", "--dry-run"}),
              StartsWith("Would remove trimtab.io/" + name_));
  EXPECT_THAT(Field("Widget/w", "/metadata/finalizers"),
              HasSubstr("trimtab.io"));
  EXPECT_THAT(Trimtab({"release", "widget/w"}),
              AllOf(HasSubstr("Left behind: ConfigMap default/" + name_),
                    HasSubstr("Still held by example.com/other")));
  EXPECT_EQ(Field("Widget/w", "/metadata/finalizers"),
            R"(["example.com/other"])");
  ASSERT_EVENTUALLY(Exists("Controller/$N"), false);
}

// There is no node here, so the real kubectl can only be seen to accept the
// call. A script that answers as kubectl does stands in for the tunnel.
TEST_F(CliTest, ALeaderThatIsAPodIsReachedByPortForward) {
  Apply(R"(
{kind: Pod, metadata: {name: leader, namespace: trimtab-system}, spec: {containers: [{name: c, image: i}]}}
---
kind: Lease
metadata: {name: trimtab-orchestrator-podded, namespace: trimtab-system, annotations: {trimtab.io/address: 'unused:9443'}}
spec: {holderIdentity: leader_1}
)");
  EXPECT_THAT(Trimtab({"status", "--context", "trimtab-sandbox"}),
              HasSubstr("unable to forward port because pod is not running"));

  const std::string script = TheFolder().Path("kubectl");
  ASSERT_OK(os::WriteFile(
      script,
      absl::StrCat(
          "#!/bin/sh\necho \"$*\" >\"$0.arguments\"\necho 'Forwarding from ",
          AddressOf("orchestrator"), " -> 9443'\nexec sleep 600\n")));
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  path_ = TheFolder().Path("") + ":" + path_;
  EXPECT_THAT(Trimtab({"status"}), ContainsRegex("podded +leader +- +up\n"));
  EXPECT_THAT(os::ReadFile(script + ".arguments").value(),
              HasSubstr("--namespace=trimtab-system pod/leader :9443"));
  Delete("Lease/trimtab-system/trimtab-orchestrator-podded");
}

TEST_F(CliTest, MistakesAreNamed) {
  EXPECT_THAT(Trimtab({"explain", "widget"}), HasSubstr("KIND/NAME"));
  EXPECT_THAT(Trimtab({"explain", "wodget/w"}),
              HasSubstr("no kind \"wodget\""));
  EXPECT_THAT(
      Trimtab({"explain", "widget/none"}),
      AllOf(HasSubstr("not found"), HasSubstr("in namespace " + name_)));
  EXPECT_THAT(Trimtab({"status", "-o", "yaml"}), HasSubstr("text or json"));
  EXPECT_THAT(Trimtab({"status", "--context", "other"}),
              HasSubstr("no context \"other\""));
  EXPECT_THAT(Trimtab({"status", "--as", "someone"}),
              HasSubstr("cannot impersonate"));
}

}  // namespace
}  // namespace trimtab::rig
