// NamespaceDefaults.
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/kill_trials.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kDefaults[] = "NamespaceDefaults/$N";
constexpr char kApplied[] = R"(builder [{"name":"pull"}] bound eyJhIjoxfQ==)";
constexpr char kTakenBack[] = "builder   ";

class DefaultsTest : public OperatorTest {
 protected:
  DefaultsTest() {
    NameKind("NamespaceDefaults", "trimtab.io/v1alpha1");
    Source(R"({"a":1})");
    Select(name_);
  }

  void TearDown() override {
    if (Exists(kDefaults)) Delete(kDefaults);
    ASSERT_EVENTUALLY(Exists(kDefaults), false);
    OperatorTest::TearDown();
  }

  void Source(const std::string& config) const {
    Apply(
        "{kind: Secret, metadata: {name: source}, type: "
        "kubernetes.io/dockerconfigjson, "
        "stringData: {.dockerconfigjson: '" +
        config + "'}}");
  }

  void Select(const std::string& value) const {
    team_.Patch("Namespace/$N",
                "{metadata: {labels: {defaults: " + value + "}}}");
  }

  void Declare(const std::string& spec = "{}") const {
    json::Value defaults = Yaml(R"(
kind: NamespaceDefaults
metadata: {name: $N}
spec:
  namespaceSelector: {matchLabels: {defaults: $N}}
  serviceAccount: {namespace: $N, name: operator}
  serviceAccounts: [builder]
  roleBindings: [{name: viewers, clusterRole: view, serviceAccounts: [builder, "*"]}]
  pullSecrets: [{name: pull, source: {namespace: $N, name: source}, serviceAccounts: [builder]}]
)");
    json::MergePatch(json::Ensure(defaults, {"spec"}), Yaml(spec));
    ASSERT_OK(TryApply(defaults));
  }

  std::string State() const {
    return absl::StrCat(
        team_.Field("ServiceAccount/builder", "/metadata/name"), " ",
        team_.Field("ServiceAccount/builder", "/imagePullSecrets"), " ",
        team_.Exists("RoleBinding/viewers") ? "bound " : " ",
        team_.Field("Secret/pull", "/data/.dockerconfigjson"));
  }

  void AwaitQuiet() const {
    AwaitRest("suite.defaults." + name_);
    AwaitRest("namespace-defaults");
  }

  const Corner team_{Admin(), name_ + "-team"};
};

TEST_F(DefaultsTest, AConflictDoesNotHoldUpARevocation) {
  team_.Apply("{kind: Secret, metadata: {name: pull}}");
  Declare();
  ASSERT_EVENTUALLY(Ready(kDefaults), StartsWith("False NamespaceFailed"));
  ASSERT_EVENTUALLY(team_.Exists("RoleBinding/viewers"), true);
  Declare("{roleBindings: []}");
  ASSERT_EVENTUALLY(team_.Exists("RoleBinding/viewers"), false);
  team_.Delete("Secret/pull");
}

TEST_F(DefaultsTest, ASelectedNamespaceGetsThemAndFollowsTheSource) {
  Declare();
  ASSERT_EVENTUALLY(Ready(kDefaults), StartsWith("True"));
  ASSERT_EVENTUALLY(State(), kApplied);
  EXPECT_THAT(team_.Field("RoleBinding/viewers", "/subjects"),
              HasSubstr("system:serviceaccounts:" + name_ + "-team"));
  EXPECT_FALSE(Exists("Secret/pull"));

  Delete("Secret/source");
  ASSERT_EVENTUALLY(Ready(kDefaults), StartsWith("False BadSource"));
  Apply(
      "{kind: Secret, metadata: {name: source}, stringData: {root: password}}");
  AwaitQuiet();
  EXPECT_EQ(State(), kApplied);
  Delete("Secret/source");
  Source(R"({"a":2})");
  ASSERT_EVENTUALLY(team_.Field("Secret/pull", "/data/.dockerconfigjson"),
                    "eyJhIjoyfQ==");
  team_.Delete("ServiceAccount/builder");
  ASSERT_EVENTUALLY(State(), StartsWith(R"(builder [{"name":"pull"}])"));
  ASSERT_EVENTUALLY(Ready(kDefaults), StartsWith("True"));

  AwaitQuiet();
  const Audit audit;
  StartService({"orchestrator"});
  AwaitQuiet();
  EXPECT_THAT(audit.Writes(), IsEmpty());
  Select("none");
  ASSERT_EVENTUALLY(State(), kTakenBack);
}

TEST_F(DefaultsTest, WhatANamespaceHasOrEmptiesIsLeftAlone) {
  team_.Apply(R"(
{kind: ServiceAccount, metadata: {name: builder}, imagePullSecrets: [{name: mine}]}
---
{kind: RoleBinding, metadata: {name: theirs}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}}
)");
  Declare(
      "{roleBindings: [{name: theirs, clusterRole: view, serviceAccounts: "
      "[a]}, "
      "{name: viewers, clusterRole: view, serviceAccounts: [a]}]}");
  ASSERT_EVENTUALLY(State(),
                    HasSubstr(R"([{"name":"mine"},{"name":"pull"}] bound)"));
  team_.Patch("RoleBinding/viewers", "{subjects: null}");
  ASSERT_EVENTUALLY(Ready(kDefaults), StartsWith("True"));
  Source(R"({"a":2})");
  ASSERT_EVENTUALLY(State(), HasSubstr("eyJhIjoyfQ=="));
  AwaitQuiet();
  EXPECT_EQ(team_.Field("RoleBinding/viewers", "/subjects"), "");
  Delete(kDefaults);
  ASSERT_EVENTUALLY(Exists(kDefaults), false);
  EXPECT_EQ(State(), R"(builder [{"name":"mine"}]  )");
  EXPECT_EQ(team_.Field("RoleBinding/theirs", "/roleRef/name"), "edit");
}

TEST_F(DefaultsTest, AFailureInOneNamespaceShowsOnTheDefaults) {
  team_.Apply("{kind: Secret, metadata: {name: pull}}");
  Declare();
  ASSERT_EVENTUALLY(Ready(kDefaults), AllOf(StartsWith("False NamespaceFailed"),
                                            HasSubstr("-team/pull exists")));
  team_.Delete("Secret/pull");
  ASSERT_EVENTUALLY(Ready(kDefaults), StartsWith("True"));
}

TEST_F(DefaultsTest, ALegacyFinalizerIsReleasedEvenFromANamespaceThatIsStuck) {
  Apply(R"(
{kind: Namespace, metadata: {name: $N-old, labels: {defaults: $N}}, spec: {finalizers: [openshift.io/origin]}}
---
{kind: Namespace, metadata: {name: $N-kept}, spec: {finalizers: [openshift.io/origin]}}
)");
  Delete("Namespace/$N-old");
  Declare("{releaseFinalizer: openshift.io/origin}");
  ASSERT_EVENTUALLY(Field("Namespace/$N-old", "/spec/finalizers"),
                    Not(HasSubstr("origin")));
  EXPECT_THAT(Field("Namespace/$N-kept", "/spec/finalizers"),
              HasSubstr("origin"));
  EXPECT_THAT(
      Send(Admin(), WriteOf(api::Write::VERB_MERGE_PATCH, kDefaults,
                            "{spec: {releaseFinalizer: kubernetes}}")),
      Fails(absl::StatusCode::kInvalidArgument, "empties the namespace"));
}

TEST_F(DefaultsTest, ItSurvivesAKillAtEveryWrite) {
  KillTrials().KillAtEveryWrite(9, [&](const auto& revive) {
    Declare();
    ASSERT_EVENTUALLY((revive(), State() + Ready(kDefaults)),
                      StartsWith(std::string(kApplied) + "True"));
    Delete(kDefaults);
    ASSERT_EVENTUALLY((revive(), Exists(kDefaults)), false);
    ASSERT_EQ(State(), kTakenBack);
    team_.Delete("ServiceAccount/builder");
  });
}

}  // namespace
}  // namespace trimtab::rig
