#include "services/federation/propagation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"
#include "services/federation/copy_plan.h"
#include "services/federation/health.h"
#include "services/federation/inventory.h"
#include "services/federation/standing.h"
#include "services/federation/tombstone.h"

namespace trimtab::federation {
namespace {

using Action = engine::Step::Action;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

json::Value Yaml(const std::string& text) {
  return json::ParseYaml(text).value().at(0);
}

Propagation Make(const std::string& patch = "{}") {
  json::Value object = Yaml(R"(
apiVersion: trimtab.io/v1alpha1
kind: Propagation
metadata: {namespace: shop, name: web, uid: u, generation: 2}
spec:
  serviceAccountName: deployer
  resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {a: b}}]
  placement: {clusterSelector: {matchLabels: {env: prod}}})");
  json::MergePatch(object, Yaml(patch));
  return Propagation(object);
}

Member Prod(const std::string& name) {
  return {.name = name,
          .uid = "1",
          .labels = "env=prod,",
          .hub = "hub",
          .ready = true};
}

Copy CopyOf(const Propagation& propagation, const std::string& member = "a") {
  return propagation.Render(Prod(member)).value().at(0);
}

TEST(PropagationTest, AnExportedObjectLosesWhatHoldsOnlyWhereItCameFrom) {
  const Copy exported = CopyOf(Make(R"(
spec:
  resources:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: m
        namespace: shop
        uid: x
        resourceVersion: "7"
        ownerReferences: [{name: gone}]
        labels: {trimtab.io/cluster-propagation: other, trimtab.io/content: old}
        annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
      data: {a: b}
      status: {})"));
  EXPECT_EQ(json::SerializeSorted(exported.object),
            json::SerializeSorted(CopyOf(Make()).object));
}

TEST(PropagationTest, AHashChangesOnlyForTheMemberWhoseCopyDoes) {
  const Propagation changed = Make(
      "{metadata: {uid: restored, generation: 9}, spec: {overrides: "
      "[{clusterName: b, patches: [{op: add, path: /data/c, value: d}]}]}}");
  EXPECT_EQ(CopyOf(changed, "a").hash, CopyOf(Make(), "a").hash);
  EXPECT_NE(CopyOf(changed, "b").hash, CopyOf(Make(), "b").hash);
}

TEST(PropagationTest, AnOverrideCannotChangeWhatACopyIsOrWhoseItIs) {
  const auto render = [](const std::string& patch) {
    return Make("{spec: {overrides: [{clusterName: a, patches: [" + patch +
                "]}]}}")
        .Render(Prod("a"));
  };
  for (const char* patch :
       {"{op: replace, path: /metadata, value: {name: m, namespace: other}}",
        "{op: move, from: /data/a, path: /metadata/name}",
        "{op: replace, path: /kind, value: Secret}",
        "{op: remove, path: /metadata/namespace}",
        "{op: replace, path: /apiVersion, value: v2}"}) {
    EXPECT_THAT(render(patch).status().message(), HasSubstr("may not change"))
        << patch;
  }
  const auto relabelled = render(
      "{op: add, path: /metadata/labels, value: {trimtab.io/propagation: "
      "other, trimtab.io/hub: x}}");
  EXPECT_EQ(Owner::Of(relabelled->at(0).object), (Owner{"hub", "shop", "web"}));
}

TEST(CopyPlanTest, TheRecordSkipsAWriteOnlyIfTheMetadataIsIntact) {
  const Propagation propagation = Make(
      "{spec: {resources: [{apiVersion: a/v1, kind: K, metadata: {name: m, "
      "labels: {l: v}}}]}}");
  const Copy copy = CopyOf(propagation);
  const auto plan = [&](const std::string& patch, bool adopt,
                        const Trust& trust) {
    json::Value live = copy.object;
    json::MergePatch(live, Yaml("{metadata: {uid: c}}"));
    json::MergePatch(live, Yaml(patch));
    return PlanCopy(propagation.OwnerOn(Prod("a")), adopt, copy, live, trust)
        .action;
  };
  EXPECT_EQ(plan("{}", false, {.recorded = true}), Action::kNothing);
  EXPECT_EQ(plan("{}", false, {}), Action::kUpdate);
  EXPECT_EQ(
      plan("{metadata: {labels: {l: edited}}}", false, {.recorded = true}),
      Action::kUpdate);
  EXPECT_EQ(plan("{metadata: {labels: null}}", false, {}), Action::kConflict);
  EXPECT_EQ(plan("{metadata: {labels: null}}", false, {.uid = "c"}),
            Action::kUpdate);
  EXPECT_EQ(plan("{metadata: {labels: null}}", true, {}), Action::kUpdate);
  EXPECT_EQ(
      plan("{metadata: {labels: {trimtab.io/hub: other}}}", true, {.uid = "c"}),
      Action::kConflict);
  EXPECT_EQ(
      plan("{metadata: {labels: null, ownerReferences: [{controller: true}]}}",
           true, {}),
      Action::kConflict);
  EXPECT_EQ(plan("{metadata: {labels: {trimtab.io/hub: null, "
                 "kubefed.io/managed: 'false'}}}",
                 true, {}),
            Action::kConflict);
}

TEST(InventoryTest, AMemberLeavesOnlyByADecisionAndOutagesDecideNothing) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    Inventory inventory;
    Members all = {{"a", Prod("a")}, {"b", Prod("b")}};
    for (int step = 0; step < 20; ++step) {
      Member& member = all[random() % 2 == 0 ? "a" : "b"];
      const unsigned event = random() % 4;
      if (event == 0) member.ready = !member.ready;
      if (event == 1) member.labels = member.labels.empty() ? "env=prod," : "";
      // It is joined anew, without its labels.
      if (event == 2)
        member = {.name = member.name, .uid = member.uid + "1", .ready = true};
      Members joined = all;
      if (event == 3) joined.erase(member.name);
      const Inventory next = PlanInventory(inventory, Make(), joined);
      SCOPED_TRACE(absl::StrCat("seed ", seed, " step ", step));
      for (const std::string& name : next.leaving)
        ASSERT_TRUE(inventory.leaving.contains(name) ||
                    (event == 1 && name == member.name));
      for (const auto& [name, uid] : inventory.members)
        ASSERT_TRUE(next.members.contains(name) || event == 2);
      for (const auto& [name, each] : joined)
        ASSERT_TRUE(!each.ready || each.labels.empty() ||
                    next.members.contains(name));
      ASSERT_EQ(PlanInventory(next, Make(), joined), next);
      json::Value stored = Make().parent().object();
      json::Ensure(stored,
                   {"metadata", "annotations", cluster::kInventoryAnnotation}) =
          next.Serialize("shop");
      inventory = Inventory::Of(engine::Parent(stored)).value();
      ASSERT_EQ(inventory, next);
    }
  }
}

TEST(InventoryTest, AnEditedOneCannotReachAnotherNamespace) {
  const auto inventory =
      Inventory::Of(Make(R"({metadata: {annotations: {trimtab.io/inventory:
      '{"members":{"a":"1"},"leaving":["b"],"objects":[{"apiVersion":"v1","kind":"Secret","namespace":"x","name":"s"}]}'}}})")
                        .parent());
  EXPECT_EQ(inventory->objects.begin()->first.ToString(), "Secret shop/s");
  EXPECT_THAT(inventory->leaving, IsEmpty());
}

TEST(TombstoneTest, ItReadsBackWhole) {
  for (const std::string ns : {"shop", ""}) {
    const Tombstone written{
        "a", {"hub", ns, "web"}, {"ops", "deployer"}, Make().objects()};
    const Tombstone read = Tombstone::Of(written.ToConfigMap("suite"));
    EXPECT_EQ(std::tie(read.member, read.owner, read.account, read.objects),
              std::tie(written.member, written.owner, written.account,
                       written.objects));
  }
}

TEST(StandingTest, AFormerMemberWaitsForNewcomersButNotForBystanders) {
  const Standing ready{
      .name = "ready", .ready = Standing::Ready::kTrue, .ready_revision = 2};
  const Standing away{.name = "away", .ready_revision = 1};
  const Standing newcomer{
      .name = "new", .ready = Standing::Ready::kFalse, .applied_revision = 2};
  EXPECT_EQ(AwaitedReplacement(Make(), std::vector{ready, away}), "");
  EXPECT_THAT(AwaitedReplacement(Make(), std::vector{ready, newcomer}),
              HasSubstr("until new can"));
  EXPECT_NE(AwaitedReplacement(Make(), std::vector{away}), "");
  EXPECT_NE(AwaitedReplacement(Make(), {}), "");
  EXPECT_EQ(AwaitedReplacement(Make("{spec: {placement: {clusters: []}}}"), {}),
            "");
}

TEST(StandingTest, TheTimeMovesOnlyWithTheEntry) {
  const Propagation propagation = Make(
      "{status: {members: [{name: a, ready: 'True', appliedRevision: 2, "
      "readyRevision: 2, evidenceTime: '2001-01-01T00:00:00Z'}]}}");
  const auto time = [&](const Standing& standing) {
    engine::v1::ReconcileResponse reply;
    Report(propagation, {&standing, 1}, absl::FromUnixSeconds(2'000'000'000),
           reply);
    return std::string(json::Parse(reply.status())
                           ->at_pointer("/members/0/evidenceTime")
                           .as_string())
        .substr(0, 4);
  };
  Standing standing = Standing::Before(propagation, "a");
  standing.SetReady(2);
  EXPECT_EQ(time(standing), "2001");
  standing.SetUnready({"NotReady", ""});
  EXPECT_EQ(time(standing), "2033");
  standing.SetUnknown(Trouble::Unreachable(), "2020-01-01T00:00:00Z");
  EXPECT_EQ(time(standing), "2020");
}

TEST(HealthTest, ItTakesThreeFailuresInARowToFallAndOneAnswerToRise) {
  json::Value member = Yaml("{metadata: {name: a, generation: 1}}");
  std::vector<std::string> reasons;
  std::set<std::string> messages;
  int failures = 0;
  for (const char answer : std::string("-+--+----+")) {
    gateway::v1::ProbeResponse probe;
    probe.set_health(answer == '+' ? probe.HEALTH_READY
                                   : probe.HEALTH_UNREACHABLE);
    probe.set_message(absl::StrCat("timed out after ", reasons.size(), " ms"));
    failures = answer == '+' ? 0 : failures + 1;
    const Health health = JudgeHealth(member, probe, failures, {});
    json::Ensure(member, {"status", "conditions"}) =
        json::Array(1, {{"type", "Ready"},
                        {"status", health.ready ? "True" : "False"},
                        {"reason", health.reason},
                        {"message", health.message},
                        {"observedGeneration", 1}});
    reasons.push_back(health.reason.substr(0, 1));
    if (!health.ready) messages.insert(health.message);
  }
  EXPECT_THAT(reasons,
              ElementsAre("U", "H", "H", "H", "H", "H", "H", "U", "U", "H"));
  EXPECT_THAT(messages,
              ElementsAre("timed out after 0 ms", "timed out after 7 ms"));
}

}  // namespace
}  // namespace trimtab::federation
