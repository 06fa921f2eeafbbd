// Propagations, while members, the service and the hub fail.
#include <random>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/federation.h"
#include "integration_tests/rig/tap.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

class PropagationFaultsTest : public FederationTest {
 protected:
  void Label(int member, const std::string& value) const {
    Patch("MemberCluster/" + TheMember(member).name,
          "{metadata: {labels: {$N: " + value + "}}}");
  }
  static constexpr char kBySelector[] =
      "placement: {clusterSelector: {matchLabels: {$N: chosen}}}";
};

TEST_F(PropagationFaultsTest, AMemberThatWasAwayLosesNothingAndCatchesUp) {
  PropagateReady("p");
  const std::string uid = On(2).Uid("ConfigMap/p");
  const FederationAudit audit;
  Cut(2);
  EXPECT_THAT(Field("MemberCluster/member-2", "/status/lastContactTime"),
              StartsWith("20"));
  Propagate("p", "{resources: [" + Map("p", "{a: missed}") + "]}");
  ASSERT_EVENTUALLY(StandingOf("p", 1), "True 2/2");
  EXPECT_EQ(StandingOf("p", 2), "Unknown 1/1 Unreachable");
  const FederationAudit restart;
  RestartFederation();
  AwaitFederationAtRest();
  EXPECT_THAT(restart.Writes(), IsEmpty());
  Mend(2);
  ASSERT_EVENTUALLY(StandingOf("p", 2), "True 2/2");
  EXPECT_EQ(On(2).Field("ConfigMap/p", "/data/a"), "missed");
  EXPECT_EQ(On(2).Uid("ConfigMap/p"), uid);
  EXPECT_THAT(audit.Writes(), Each(Not(HasSubstr("delete"))));
}

TEST_F(PropagationFaultsTest, TheOldCopyStaysUntilItsReplacementIsReady) {
  const auto spec = [&](const std::string& image,
                        const std::string& placement) {
    return absl::StrCat("{resources: [", Deployment("d", image), "], ",
                        placement, "}");
  };
  Label(1, "chosen");
  Propagate("p", spec("v1", kBySelector));
  ASSERT_EVENTUALLY(StandingOf("p", 1), "False 1/0 NotReady");
  RollOut(1, "d");
  ASSERT_EVENTUALLY(StandingOf("p", 1), "True 1/1");
  Label(1, "null");
  ASSERT_EVENTUALLY(
      Ready("Propagation/p"),
      AllOf(StartsWith("False NoMembers"), HasSubstr("the old copies stay")));
  Label(2, "chosen");
  ASSERT_EVENTUALLY(StandingOf("p", 2), "False 1/0 NotReady");
  Propagate("p", spec("v2", kBySelector));
  ASSERT_EVENTUALLY(StandingOf("p", 2), "False 2/0 NotReady");
  // Ready, but with the first image.
  On(2).Patch("Deployment/d",
              "{status: {observedGeneration: 1, replicas: 2, updatedReplicas: "
              "2, readyReplicas: 2, availableReplicas: 2}}",
              "status");
  RestartFederation();
  AwaitFederationAtRest();
  EXPECT_EQ(StandingOf("p", 1), "False 1/1 WaitingForReplacement");
  EXPECT_EQ(
      On(1).Field("Deployment/d", "/spec/template/spec/containers/0/image"),
      "v1");
  RollOut(2, "d");
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  EXPECT_FALSE(On(1).Exists("Deployment/d"));
  EXPECT_EQ(StandingOf("p", 1), "");
  PropagateReady("p", spec("v2", Placed({})));
  EXPECT_FALSE(On(2).Exists("Deployment/d"));
}

TEST_F(PropagationFaultsTest, AMemberThatHangsOrLacksTheKindHoldsUpNoOther) {
  const auto spec = [](int size) {
    return absl::StrCat(
        "{resources: [{apiVersion: test.trimtab.io/v1, kind: Gadget, metadata: "
        "{name: g",
        size > 2 ? "3" : "",
        ", annotations: {trimtab.io/ready-condition: none}}, spec: {size: ",
        size, "}}], ", Placed({1, 2, 3}), "}");
  };
  Propagate("p", spec(1));
  ASSERT_EVENTUALLY(StandingOf("p", 2) + ", " + StandingOf("p", 3),
                    "True 1/1, False 0/0 KindNotServed");
  // With probes this rare, only the work itself can notice the stall.
  Kill("federation");
  StartService({.service = "federation", .flags = {"--probe-period=1h"}});
  AwaitFederationAtRest();
  TheMember(2).proxy.SetStalled(true);
  Propagate("p", spec(2));
  // More than there are workers.
  ApplyMany(40,
            [&](int i) { return MakePropagation(absl::StrCat("many-", i)); });
  ASSERT_EVENTUALLY(On(1).Names("ConfigMap").size(), 40);
  ASSERT_EVENTUALLY(StandingOf("p", 1), "True 2/2");
  // Its first write has not timed out yet.
  EXPECT_EQ(StandingOf("p", 2), "Unknown 1/1 Applying");

  RestartFederation();
  ASSERT_EVENTUALLY(Ready("MemberCluster/member-2"),
                    StartsWith("False Unreachable"));
  Propagate("late", spec(3));
  ASSERT_EVENTUALLY(StandingOf("late", 1), "True 1/1");
  Delete("Propagation/late");
  ASSERT_EVENTUALLY(Exists("Propagation/late"), false);

  Delete("Propagation/p");
  ASSERT_EVENTUALLY(
      Ready("Propagation/p"),
      AllOf(StartsWith("False Finalizing"), HasSubstr("on member-2: "),
            Not(HasSubstr("member-1")), Not(HasSubstr("member-3"))));
  EXPECT_FALSE(On(1).Exists("Gadget/g"));
  EXPECT_THAT(TrimtabAsAdmin({"release", "propagation/p", "-n", name_,
                              "--member=member-2"}),
              HasSubstr("does not wait for member-2"));
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  ASSERT_EVENTUALLY(TrimtabAsAdmin({"cluster", "list"}),
                    HasSubstr("Still to be removed on member-2: Propagation " +
                              name_ + "/p"));
  EXPECT_TRUE(On(2).Exists("Gadget/g"));
  RestartFederation();
  Mend(2);
  ASSERT_EVENTUALLY(On(2).Exists("Gadget/g"), false);
  ASSERT_EVENTUALLY(Field("MemberCluster/member-2", "/status/tombstones/count"),
                    "0");
}

TEST_F(PropagationFaultsTest, ATombstoneSparesWhatIsWantedAgain) {
  PropagateReady(
      "p", "{resources: [" + Map("p", "{}") + ", " + Map("old", "{}") + "]}");
  const std::string uid = On(2).Uid("ConfigMap/p");
  Cut(2);
  Patch("Propagation/p",
        "{metadata: {annotations: {trimtab.io/abandon: member-2}}}");
  Delete("Propagation/p");
  ASSERT_EVENTUALLY(Exists("Propagation/p"), false);
  Propagate("p");
  Mend(2);
  ASSERT_EVENTUALLY(On(2).Names("ConfigMap"), ElementsAre("p"));
  ASSERT_EVENTUALLY(Field("MemberCluster/member-2", "/status/tombstones/count"),
                    "0");
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  EXPECT_EQ(On(2).Uid("ConfigMap/p"), uid);
}

TEST_F(PropagationFaultsTest,
       StatusCountsTheHubsRevisionsAndADeadMemberIsNeverReady) {
  Propagate("p", "{resources: [" + Deployment("d", "v1") + "]}");
  ASSERT_EVENTUALLY(StandingOf("p", 1) + StandingOf("p", 2),
                    "False 1/0 NotReadyFalse 1/0 NotReady");
  for (const char* seconds : {"1", "2", "3"})
    On(1).Patch("Deployment/d",
                absl::StrCat("{spec: {minReadySeconds: ", seconds, "}}"));
  for (const int member : {1, 2}) RollOut(member, "d");
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  Propagate("p", "{resources: [" + Deployment("d", "v2") + "]}");
  ASSERT_EVENTUALLY(StandingOf("p", 1) + StandingOf("p", 2),
                    "False 2/1 NotReadyFalse 2/1 NotReady");
  RollOut(1, "d");
  ASSERT_EVENTUALLY(StandingOf("p", 1), "True 2/2");
  EXPECT_THAT(Ready("Propagation/p"), StartsWith("False NotReady: member-2"));
  Cut(2);
  ASSERT_EVENTUALLY(StandingOf("p", 2), "Unknown 2/1 Unreachable");
  EXPECT_THAT(Ready("Propagation/p"),
              StartsWith("Unknown Unreachable: member-2"));
  EXPECT_GE(Field("Propagation/p", "/status/members/1/evidenceTime"),
            Field("MemberCluster/member-2", "/status/lastContactTime"));
  EXPECT_THAT(TrimtabAsAdmin({"status", "-n", name_}),
              ContainsRegex("Propagation " + name_ +
                            "/p +2 +2/2 +2/1 Unknown, seen [0-9]+s ago"));
  Cut(1);
  ASSERT_EVENTUALLY(StandingOf("p", 1), "Unknown 2/2 Unreachable");
}

TEST_F(PropagationFaultsTest, AFormerMemberIsCleanedOnItsReturn) {
  PropagateReady("p", "{" + Placed({1}) + "}");
  Cut(1);
  Propagate("p", "{" + Placed({2}) + "}");
  ASSERT_EVENTUALLY(StandingOf("p", 2) + ", " + StandingOf("p", 1),
                    "True 2/2, Unknown 1/1 RemovalPending");
  RestartFederation();
  AwaitFederationAtRest();
  EXPECT_THAT(Ready("Propagation/p"),
              StartsWith("Unknown RemovalPending: member-1"));
  Mend(1);
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  EXPECT_FALSE(On(1).Exists("ConfigMap/p"));
  EXPECT_THAT(json::Serialize(List("PropagatedVersion").at(0)),
              Not(HasSubstr("member-1")));
}

TEST_F(PropagationFaultsTest,
       AMemberThatIsChosenAgainMustFirstReplaceItsSuccessor) {
  PropagateReady("p", "{" + Placed({1, 3}) + "}");
  Cut(1);
  EXPECT_THAT(TrimtabAsAdmin({"release", "propagation/p", "-n", name_,
                              "--member=member-1"}),
              HasSubstr("does not wait to remove"));
  Propagate("p", "{" + Placed({2, 3}) + "}");
  ASSERT_EVENTUALLY(StandingOf("p", 1), "Unknown 1/1 RemovalPending");
  Propagate("p", "{" + Placed({1, 3}) + "}");
  ASSERT_EVENTUALLY(StandingOf("p", 2), "False 2/2 WaitingForReplacement");
  Propagate("p", "{" + Placed({2, 3}) + "}");
  ASSERT_EVENTUALLY(StandingOf("p", 1), HasSubstr("RemovalPending"));
  EXPECT_THAT(TrimtabAsAdmin({"release", "propagation/p", "-n", name_,
                              "--member=member-1"}),
              HasSubstr("A tombstone"));
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  EXPECT_THAT(Field("Propagation/p", "/metadata/annotations"),
              Not(HasSubstr("member-1")));
  Mend(1);
  ASSERT_EVENTUALLY(On(1).Exists("ConfigMap/p"), false);
}

TEST_F(PropagationFaultsTest, AKillAtAnyWriteEndsAsACleanRunDoes) {
  Tap tap;
  std::mt19937 random(Seed());
  const auto settled = [&](const std::string& name) {
    return !Exists("Propagation/" + name) ||
           Ready("Propagation/" + name).starts_with("True");
  };
  int trials = 0;
  // Create, edit with a move and a rename, delete; and adopt.
  for (const std::string flow : {"create", "move", "delete", "adopt"}) {
    bool killed = true;
    for (int nth = 1; killed; ++nth) {
      const bool first = random() % 2 == 0;
      for (const bool after :
           FullRun() ? std::vector{false, true} : std::vector{first}) {
        SCOPED_TRACE(absl::StrCat(flow, after ? " after " : " before ", nth));
        const std::string name = absl::StrCat("p", ++trials);
        if (trials == 1) RestartFederation({}, tap.address());
        if (flow == "move" || flow == "delete") PropagateReady(name);
        if (flow == "adopt") On(1).Create(Map(name, "{a: b}"));
        AwaitFederationAtRest();
        tap.KillAt("federation", nth, after);
        if (flow == "delete") {
          Delete("Propagation/" + name);
        } else {
          Propagate(name, flow == "move"
                              ? absl::StrCat("{resources: [",
                                             Map(name + "-new", "{}"), "], ",
                                             Placed({2, 3}), "}")
                              : "{adopt: true}");
        }
        ASSERT_EVENTUALLY(
            tap.killed() || (settled(name) && Exists("Propagation/" + name) ==
                                                  (flow != "delete")),
            true);
        tap.Disarm();
        killed = tap.killed();
        // The user changes their mind while it is down, so only what was stored
        // can tell.
        if (flow != "delete")
          Propagate(name, absl::StrCat("{adopt: true, resources: [",
                                       Map(name, "{c: d}"), "], ",
                                       Placed(flow == "adopt" ? std::vector{1}
                                                              : std::vector{3}),
                                       "}"));
        if (killed) RestartFederation({}, tap.address());
        ASSERT_EVENTUALLY(settled(name) && Exists("Propagation/" + name) ==
                                               (flow != "delete"),
                          true);
        std::string copies;
        for (const int member : {1, 2, 3}) {
          for (const std::string& copy : On(member).Names("ConfigMap"))
            absl::StrAppend(&copies, member, " ", copy, " ",
                            On(member).Field("ConfigMap/" + copy, "/data"),
                            ";");
        }
        // What was never applied is not ours to remove.
        if (flow == "adopt") {
          ASSERT_THAT(copies, ::testing::MatchesRegex("1 " + name +
                                                      " [^;]*\"c\":\"d\"\\};"));
        } else {
          ASSERT_EQ(copies,
                    flow == "delete" ? "" : "3 " + name + R"( {"c":"d"};)");
        }
        if (flow != "delete") Delete("Propagation/" + name);
        ASSERT_EVENTUALLY(Exists("Propagation/" + name), false);
      }
    }
  }
  EXPECT_GE(trials, 24);
  RestartFederation();
}

TEST_F(PropagationFaultsTest,
       AnEmptyHubDeletesNothingAndARestoredOneReadoptsInPlace) {
  for (const int member : {1, 2}) Label(member, "chosen");
  const std::string resources =
      absl::StrCat("resources: [", Map("p", "{a: b}"),
                   ", {apiVersion: v1, kind: Secret, metadata: {name: s}, "
                   "stringData: {a: b}}]");
  PropagateReady("p", absl::StrCat("{", resources, ", ", kBySelector, "}"));
  PropagateReady("moved", "{" + Placed({3}) + "}");
  Cut(3);
  Propagate("moved", "{" + Placed({1}) + "}");
  ASSERT_EVENTUALLY(StandingOf("moved", 1), "True 2/2");
  const std::string uids = On(1).Uid("ConfigMap/p") + On(2).Uid("Secret/s");

  Kill("federation");
  std::vector<json::Value> clusters;
  std::vector<json::Value> rest;
  for (const std::string kind :
       {"PropagatedVersion", "Propagation", "MemberCluster"}) {
    for (const json::Value& object : List(kind)) {
      (kind == "MemberCluster" ? clusters : rest).push_back(Exported(object));
      const std::string reference =
          absl::StrCat(kind, "/", json::StringAt(object, {"metadata", "name"}));
      Patch(reference, "{metadata: {finalizers: null}}");
      Delete(reference);
    }
  }
  const FederationAudit audit;
  TheMember(3).proxy.SetDown(false);
  RestartFederation({"--survey-period=1s"});
  for (const json::Value& object : clusters) ASSERT_OK(TryApply(object));
  ASSERT_EVENTUALLY(Field("MemberCluster/member-1", "/status/unclaimed/count"),
                    "3");
  EXPECT_THAT(TrimtabAsAdmin({"status"}),
              HasSubstr(absl::StrCat("Unclaimed on member-1: Secret ", name_,
                                     "/s, of Propagation ", name_, "/p")));
  ASSERT_EVENTUALLY(Field("MemberCluster/member-3", "/status/unclaimed/count"),
                    "1");
  EXPECT_THAT(audit.Writes(), Each(StartsWith("hub")));

  // Now in any order.
  for (const int member : {1, 2, 3})
    Delete("MemberCluster/" + TheMember(member).name);
  rest.insert(rest.end(), clusters.begin(), clusters.end());
  std::shuffle(rest.begin(), rest.end(), std::mt19937(Seed()));
  for (const json::Value& object : rest) {
    ASSERT_OK(TryApply(object));
    AwaitFederationAtRest();
  }
  ASSERT_EVENTUALLY(
      StandingOf("p", 1) + StandingOf("p", 2) + Ready("Propagation/moved"),
      StartsWith("True 1/1True 1/1True"));
  EXPECT_EQ(On(1).Uid("ConfigMap/p") + On(2).Uid("Secret/s"), uids);
  // The removal that was intended before the backup is still carried out.
  ASSERT_EVENTUALLY(On(3).Exists("ConfigMap/moved"), false);
  ASSERT_EVENTUALLY(Field("MemberCluster/member-1", "/status/unclaimed/count"),
                    "0");
  ASSERT_EVENTUALLY(Field(absl::StrCat("PropagatedVersion/",
                                       Names("PropagatedVersion").back()),
                          "/metadata/ownerReferences/0/uid"),
                    Uid("Propagation/p"));
  RestartFederation();
}

TEST_F(PropagationFaultsTest, WhatARestoreOfEtcdMakesTheHubForgetIsNotDeleted) {
  RestartFederation({"--survey-period=1s"});
  PropagateReady("p", "{" + Placed({1}) + "}");
  SaveEtcd();
  PropagateReady("p", "{resources: [" + Map("p", "{a: newer}") + "]}");
  PropagateReady("forgotten");
  const Audit audit(*TheMember(2).plane);
  RestoreEtcd();
  ASSERT_EVENTUALLY(On(1).Field("ConfigMap/p", "/data/a"), "b");
  ASSERT_EVENTUALLY(Field("MemberCluster/member-2", "/status/unclaimed/count"),
                    "2");
  EXPECT_THAT(audit.Writes(), IsEmpty());
  EXPECT_TRUE(On(1).Exists("ConfigMap/forgotten"));
}

}  // namespace
}  // namespace trimtab::rig
