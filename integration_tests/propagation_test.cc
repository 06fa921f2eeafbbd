// Propagations, while nothing fails.
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/federation.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using Code = absl::StatusCode;

using PropagationTest = FederationTest;

std::string Override(int member, const std::string& patches) {
  return absl::StrCat("overrides: [{clusterName: member-", member,
                      ", patches: [", patches, "]}]");
}

TEST_F(PropagationTest, AChangeIsOneWriteForEachMemberItTouchesAndTwoOnTheHub) {
  const auto writes = [&](const std::string& spec) {
    const FederationAudit audit;
    PropagateReady("p", spec);
    AwaitFederationAtRest();
    return audit.Writes();
  };
  const Audit member(*TheMember(1).plane);
  EXPECT_THAT(writes("{}"), ElementsAre("hub: patch propagations 200",
                                        "hub: create propagatedversions 201",
                                        "hub: patch propagations/status 200",
                                        "member-1: patch configmaps 201",
                                        "member-2: patch configmaps 201"));
  const std::string edited = "resources: [" + Map("p", "{a: c}") + "]";
  EXPECT_THAT(writes("{" + edited + "}"),
              ElementsAre("hub: patch propagatedversions 200",
                          "hub: patch propagations/status 200",
                          "member-1: patch configmaps 200",
                          "member-2: patch configmaps 200"));
  EXPECT_THAT(writes("{" + edited + ", " +
                     Override(2, "{op: add, path: /data/own, value: x}") + "}"),
              ElementsAre("hub: patch propagatedversions 200",
                          "hub: patch propagations/status 200",
                          "member-2: patch configmaps 200"));
  EXPECT_EQ(On(1).Field("ConfigMap/p", "/data"), R"({"a":"c"})");
  EXPECT_EQ(On(2).Field("ConfigMap/p", "/data"), R"({"a":"c","own":"x"})");
  EXPECT_EQ(StandingOf("p", 1), "True 3/3");
  EXPECT_THAT(
      member.Writers(),
      Each("system:serviceaccount:trimtab-member:trimtab-hub as trimtab:hub:" +
           name_ + ":deployer"));

  const json::Value record = List("PropagatedVersion").at(0);
  const json::Value& entry =
      json::ArrayAt(record, {"status", "clusterVersions"}).at(1);
  EXPECT_EQ(json::StringAt(entry, {"version"}),
            "rv:" + On(2).Field("ConfigMap/p", "/metadata/resourceVersion"));
  EXPECT_EQ(json::StringAt(entry, {"uid"}), On(2).Uid("ConfigMap/p"));

  const FederationAudit restart;
  Kill("gateway");
  StartService({"gateway"});
  RestartFederation();
  AwaitFederationAtRest();
  EXPECT_THAT(restart.Writes(), IsEmpty());

  Delete("Propagation/p");
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  EXPECT_FALSE(On(1).Exists("ConfigMap/p") || On(2).Exists("ConfigMap/p"));
  ASSERT_EVENTUALLY(Names("PropagatedVersion"), IsEmpty());
}

TEST_F(PropagationTest, DriftIsRepairedAndAMembersOwnFieldsStay) {
  PropagateReady("p", "{resources: [" + Map("p", "{a: b, gone: soon}") + "]}");
  const FederationAudit audit;
  On(1).Patch("ConfigMap/p",
              "{metadata: {labels: {local: x}}, data: {local: x}}");
  AwaitFederationAtRest();
  On(1).Patch("ConfigMap/p", "{data: {a: edited}}");
  ASSERT_EVENTUALLY(On(1).Field("ConfigMap/p", "/data"),
                    R"({"a":"b","gone":"soon","local":"x"})");
  AwaitFederationAtRest();
  EXPECT_THAT(audit.Writes(), ElementsAre("hub: patch propagatedversions 200",
                                          "member-1: patch configmaps 200"));

  const std::string uid = On(2).Uid("ConfigMap/p");
  On(2).Patch("ConfigMap/p", "{metadata: {labels: null}, data: null}");
  ASSERT_EVENTUALLY(On(2).Field("ConfigMap/p", "/data/a"), "b");
  EXPECT_EQ(On(2).Uid("ConfigMap/p"), uid);
  On(2).Delete("ConfigMap/p");
  ASSERT_EVENTUALLY(On(2).Field("ConfigMap/p", "/data/a"), "b");

  PropagateReady("p");
  EXPECT_EQ(On(1).Field("ConfigMap/p", "/data"), R"({"a":"b","local":"x"})");
  EXPECT_EQ(On(1).Field("ConfigMap/p", "/metadata/labels/local"), "x");
}

TEST_F(PropagationTest,
       ACopyMadeAgainAtTheSameGenerationIsNotTakenForTheRecordedOne) {
  PropagateReady("p",
                 "{resources: [{apiVersion: test.trimtab.io/v1, kind: Gadget, "
                 "metadata: {name: g, annotations: "
                 "{trimtab.io/ready-condition: none}}, spec: {size: 1}}]}");
  Kill("federation");
  const std::string labels = On(1).Field("Gadget/g", "/metadata/labels");
  On(1).Delete("Gadget/g");
  On(1).Create("{kind: Gadget, metadata: {name: g, labels: " + labels +
               "}, spec: {size: 9}}");
  RestartFederation();
  ASSERT_EVENTUALLY(On(1).Field("Gadget/g", "/spec/size"), "1");
}

TEST_F(PropagationTest, AResourceThatIsTakenOutIsDeletedUnlessItIsRetained) {
  const std::string kept =
      "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: "
      "{trimtab.io/retain: 'true'}}, stringData: {a: b}}";
  PropagateReady(
      "p", absl::StrCat("{resources: [", Map("old", "{}"), ", ", kept, "]}"));
  EXPECT_EQ(On(1).Field("Secret/s", "/data/a"), absl::Base64Escape("b"));
  PropagateReady("p");
  EXPECT_THAT(On(2).Names("ConfigMap"), ElementsAre("p"));
  EXPECT_TRUE(On(2).Exists("Secret/s"));
  EXPECT_EQ(On(2).Field("Secret/s", "/metadata/labels"), "");
  EXPECT_THAT(Field("Propagation/p", "/metadata/annotations"),
              Not(HasSubstr("Secret")));
}

TEST_F(PropagationTest, WhatIsNotOursIsTakenOnlyByOptInAndNeverFromAnother) {
  On(1).Create(Map("p", "{theirs: x}"));
  const std::string uid = On(1).Uid("ConfigMap/p");
  Propagate("p");
  ASSERT_EVENTUALLY(
      Ready("Propagation/p"),
      AllOf(StartsWith("False Conflict: member-1"), HasSubstr("spec.adopt")));
  ASSERT_EVENTUALLY(StandingOf("p", 2), "True 1/1");
  const FederationAudit audit;
  RestartFederation();
  AwaitFederationAtRest();
  EXPECT_THAT(audit.Writes(), IsEmpty());
  Delete("Propagation/p");
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  EXPECT_EQ(On(1).Field("ConfigMap/p", "/data"), R"({"theirs":"x"})");

  PropagateReady("p", "{adopt: true}");
  EXPECT_EQ(On(1).Field("ConfigMap/p", "/data"), R"({"a":"b","theirs":"x"})");
  EXPECT_EQ(On(1).Uid("ConfigMap/p"), uid);
  Propagate("rival",
            "{adopt: true, resources: [" + Map("p", "{a: mine}") + "]}");
  ASSERT_EVENTUALLY(Ready("Propagation/rival"),
                    HasSubstr("belongs to the Propagation " + name_ + "/p"));
  Delete("Propagation/rival");
  ASSERT_EVENTUALLY(Exists("Propagation/rival"), false);
  EXPECT_EQ(On(1).Field("ConfigMap/p", "/data/a"), "b");
}

TEST_F(PropagationTest,
       KeepOnDeleteAndAnOrphaningDeleteLeaveCopiesThatAreNobodys) {
  PropagateReady("kept", "{keepOnDelete: true}");
  PropagateReady("orphan");
  Delete("Propagation/kept");
  ASSERT_OK(TheSuite().plane().Kubectl(
      {"-n", name_, "delete", "propagation/orphan", "--cascade=orphan"}));
  ASSERT_EVENTUALLY(Names("Propagation"), IsEmpty());
  EXPECT_THAT(On(2).Names("ConfigMap", "!trimtab.io/hub"),
              ElementsAre("kept", "orphan"));
  PropagateReady("kept",
                 "{adopt: true, resources: [" + Map("kept", "{c: d}") + "]}");
  EXPECT_EQ(On(2).Field("ConfigMap/kept", "/data"), R"({"c":"d"})");
}

TEST_F(PropagationTest, AnOrphaningDeleteHoldsWhileTheServiceIsDown) {
  PropagateReady("p");
  Kill("federation");
  ASSERT_OK(TheSuite().plane().Kubectl({"-n", name_, "delete", "propagation/p",
                                        "--cascade=orphan", "--wait=false"}));
  ASSERT_EVENTUALLY(Field("Propagation/p", "/metadata/finalizers"),
                    Not(HasSubstr("orphan")));
  RestartFederation();
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  EXPECT_TRUE(On(1).Exists("ConfigMap/p"));
}

TEST_F(PropagationTest, ACopyIsRemovedEvenIfItsVersionWasMistyped) {
  PropagateReady("p");
  Propagate(
      "p",
      "{resources: [{apiVersion: v2, kind: ConfigMap, metadata: {name: p}}]}");
  ASSERT_EVENTUALLY(StandingOf("p", 1), "False 1/1 KindNotServed");
  Delete("Propagation/p");
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  EXPECT_FALSE(On(1).Exists("ConfigMap/p"));
}

TEST_F(PropagationTest, ANamespaceStaysForWhatIsStillWantedOrRetainedInIt) {
  TheMember(3).Join({"--grant", name_ + "/deployer", "--role=cluster-admin",
                     "--cluster-wide"});
  const auto propagate = [&](const std::string& more) {
    Apply(R"({kind: ClusterPropagation, metadata: {name: $N}, spec: {
      serviceAccount: {namespace: $N, name: deployer}, placement: {clusters: [{name: member-3}]}, resources: [
      {apiVersion: v1, kind: ConfigMap, metadata: {name: m, namespace: $N-a}},
      {apiVersion: v1, kind: ConfigMap, metadata: {name: m, namespace: $N-b, annotations: {trimtab.io/retain: 'true'}}},
      {apiVersion: v1, kind: Namespace, metadata: {name: $N-b}})" +
          more + "]}}");
    ASSERT_EVENTUALLY(Ready("ClusterPropagation/$N"), StartsWith("True"));
  };
  propagate(", {apiVersion: v1, kind: Namespace, metadata: {name: $N-a}}");
  propagate("");
  EXPECT_EQ(On(3).Field("Namespace/$N-a", "/status/phase"), "Active");
  Delete("ClusterPropagation/$N");
  ASSERT_EVENTUALLY(Exists("ClusterPropagation/$N"), false);
  EXPECT_FALSE(On(3).Exists("ConfigMap/$N-a/m"));
  EXPECT_EQ(On(3).Field("Namespace/$N-b", "/status/phase"), "Active");
}

TEST_F(PropagationTest, ARetainedFieldStartsAsWrittenAndIsThenTheMembers) {
  const auto spec = [&](const std::string& image) {
    return absl::StrCat(
        "{resources: [", Deployment("d", image),
        "], retainedFields: [{paths: [/spec/replicas]}], ", Placed({1, 2, 3}),
        ", ", Override(3, "{op: replace, path: /spec/replicas, value: 4}"),
        "}");
  };
  Propagate("p", spec("v1"));
  ASSERT_EVENTUALLY(StandingOf("p", 1) + StandingOf("p", 3),
                    "False 1/0 NotReadyFalse 1/0 NotReady");
  for (const int member : {1, 3})
    On(member).Patch("Deployment/d", "{spec: {replicas: 7}}", "scale");
  ASSERT_EVENTUALLY(On(3).Field("Deployment/d", "/spec/replicas"), "4");
  Propagate("p", spec("v2"));
  ASSERT_OK(TheSuite().plane().Kubectl(
      {"-n", name_, "wait", "--for=condition=Applied", "propagation/p"}));
  EXPECT_EQ(
      On(1).Field("Deployment/d", "/spec/template/spec/containers/0/image"),
      "v2");
  EXPECT_EQ(On(1).Field("Deployment/d", "/spec/replicas"), "7");
  EXPECT_EQ(On(2).Field("Deployment/d", "/spec/replicas"), "2");
}

TEST_F(PropagationTest,
       AClusterPropagationMakesFoundationsFirstAndRemovesThemLast) {
  On(3).Apply(R"(
kind: ClusterRoleBinding
metadata: {name: $N}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: "trimtab:hub:$N:deployer"}])");
  Apply(R"(
kind: ClusterPropagation
metadata: {name: $N}
spec:
  serviceAccount: {namespace: $N, name: deployer}
  placement: {clusters: [{name: member-3}]}
  resources:
    - {apiVersion: late.trimtab.io/v1, kind: Latecomer, metadata: {name: l, namespace: $N-new}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: m, namespace: $N-new}}
    - {apiVersion: v1, kind: Namespace, metadata: {name: $N-new}}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: latecomers.late.trimtab.io}
      spec:
        group: late.trimtab.io
        scope: Namespaced
        names: {kind: Latecomer, plural: latecomers}
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}])");
  ASSERT_EVENTUALLY(Ready("ClusterPropagation/$N"), StartsWith("True"));
  EXPECT_TRUE(On(3).Exists("Latecomer/$N-new/l"));
  EXPECT_EQ(Names("ClusterPropagatedVersion").size(), 1);
  Delete("ClusterPropagation/$N");
  ASSERT_EVENTUALLY(Exists("ClusterPropagation/$N"), false);
  EXPECT_FALSE(On(3).Exists("Namespace/$N-new"));
  EXPECT_FALSE(
      On(3).Exists("CustomResourceDefinition/latecomers.late.trimtab.io"));
}

TEST_F(PropagationTest, AMistakeIsNamedOnTheObjectAndChangesNoCopy) {
  PropagateReady("p");
  const auto expect = [&](const std::string& spec, const std::string& text) {
    Propagate("p", spec);
    ASSERT_EVENTUALLY(Ready("Propagation/p"),
                      AllOf(StartsWith("False"), HasSubstr(text)));
    EXPECT_EQ(On(1).Field("ConfigMap/p", "/data"), R"({"a":"b"})");
  };
  expect(
      "{" +
          Override(1, "{op: replace, path: /metadata, value: {name: other}}") +
          "}",
      "may not change");
  expect("{" + Override(1, "{op: remove, path: /data/x}") + "}",
         "member-1: ConfigMap " + name_ + "/p: cannot remove /data/x");
  EXPECT_EQ(StandingOf("p", 2), "True 3/3");
  expect(
      "{overrides: [{clusterName: member-1, target: {name: typo}, patches: "
      "[]}]}",
      "spec.overrides[0]");
  EXPECT_EQ(StandingOf("p", 2), "Unknown 3/3 InvalidSpec");
  expect(
      "{resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: p, "
      "namespace: default}}]}",
      "another namespace");
  expect(
      "{resources: [{apiVersion: v1, kind: Namespace, metadata: {name: p}}]}",
      "takes a ClusterPropagation");
  expect("{resources: [" + Map("p", "{a: 1}") + "]}", "WriteFailed");
  expect(
      "{resources: [{apiVersion: v1, kind: Secret, metadata: {name: p}, data: "
      "{a: hunter2-secret}}]}",
      "withheld");
  EXPECT_THAT(Field("Propagation/p", "/status"), Not(HasSubstr("hunter2")));
  Propagate("p",
            "{placement: {clusters: [{name: member-1}, {name: member-2}, "
            "{name: typo}]}}");
  ASSERT_EVENTUALLY(Ready("Propagation/p"),
                    StartsWith("Unknown NotJoined: typo"));
  EXPECT_THAT(TryApply(MakePropagation("p", "{placement: {}}")),
              Fails(Code::kInvalidArgument, "placement"));
  EXPECT_THAT(TryApply(MakePropagation("p", "{resources: []}")),
              Fails(Code::kInvalidArgument, "resources"));
  EXPECT_THAT(TryApply(MakePropagation(std::string(64, 'p'))),
              Fails(Code::kInvalidArgument, "63"));
}

TEST_F(PropagationTest, ItHasOnlyTheRightsThatTheMemberGivesItsAccount) {
  // A namesake on the member, whose rights it must not get.
  On(1).Grant("stranger",
              "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
  const auto author = Grant(
      "stranger",
      "[{apiGroups: [trimtab.io], resources: [propagations], verbs: ['*']}]");
  Propagate("p", "{serviceAccountName: stranger}");
  ASSERT_EVENTUALLY(Ready("Propagation/p"),
                    AllOf(StartsWith("False Forbidden"),
                          HasSubstr("trimtab:hub:" + name_ + ":stranger")));
  EXPECT_FALSE(On(1).Exists("ConfigMap/p"));
  EXPECT_THAT(Send(*Gateway(TokenOf(author)),
                   WriteOf(api::Write::VERB_MERGE_PATCH, "Propagation/p",
                           "{spec: {serviceAccountName: deployer}}")),
              Fails(Code::kPermissionDenied, "may not impersonate"));

  TheMember(1).Join({"--grant", name_ + "/stranger"});
  ASSERT_EVENTUALLY(StandingOf("p", 1), "True 1/1");
  // The member that never let it in does not hold up its deletion.
  Delete("Propagation/p");
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  EXPECT_FALSE(On(1).Exists("ConfigMap/p"));
}

TEST_F(PropagationTest, ANamespaceThatTakesTheAccountAlongStillLosesItsCopies) {
  PropagateReady("p");
  PropagateReady("kept",
                 "{resources: [{apiVersion: v1, kind: ConfigMap, metadata: "
                 "{name: kept, annotations: {trimtab.io/retain: 'true'}}}]}");
  Kill("federation");
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Exists("ServiceAccount/deployer"), false);
  // The gateway must not remember the account.
  StartService({"gateway"});
  RestartFederation();
  ASSERT_EVENTUALLY(Exists("Namespace/$N"), false);
  EXPECT_THAT(On(1).Names("ConfigMap"), ElementsAre("kept"));
}

TEST_F(PropagationTest, ReplacingThePropagationLosesNoTrackOfItsCopies) {
  PropagateReady("p");
  json::Value replacement = MakePropagation("p", "{" + Placed({1}) + "}");
  json::Ensure(replacement, {"apiVersion"}) = "trimtab.io/v1alpha1";
  ASSERT_OK(TheSuite().plane().Kubectl({"-n", name_, "replace", "-f", "-"},
                                       json::Serialize(replacement)));
  ASSERT_EVENTUALLY(On(2).Exists("ConfigMap/p"), false);
  EXPECT_THAT(Field("Propagation/p", "/metadata/finalizers"),
              HasSubstr("trimtab.io/"));
}

TEST_F(PropagationTest, WhilePausedNothingMoves) {
  PropagateReady("p");
  Patch("Propagation/p",
        "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  Propagate("p", "{" + Placed({3}) + "}");
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("Unknown Paused"));
  EXPECT_FALSE(On(3).Exists("ConfigMap/p"));
  Patch("Propagation/p",
        "{metadata: {annotations: {trimtab.io/paused: null}}}");
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  EXPECT_TRUE(On(3).Exists("ConfigMap/p"));
  EXPECT_FALSE(On(1).Exists("ConfigMap/p"));
}

}  // namespace
}  // namespace trimtab::rig
