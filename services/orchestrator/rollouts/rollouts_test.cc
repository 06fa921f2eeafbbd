#include "services/orchestrator/rollouts/rollouts.h"

#include <gtest/gtest.h>

#include <random>

#include "libs/json/yaml.h"
#include "services/orchestrator/rollouts/facts.h"

namespace trimtab::orchestrator::rollouts {
namespace {

using engine::ObjectId;

// A cluster in memory, in which anything can happen between two writes.
class World {
 public:
  explicit World(unsigned seed) : random_(seed) {}

  bool Chance(unsigned in) { return random_() % in == 0; }

  void Meddle() {
    const auto pick = [&](std::initializer_list<const char*> choices) {
      return choices.begin()[random_() % choices.size()];
    };
    if (Chance(8))
      json::Ensure(
          json::Ensure(rollout_, {"spec", "template", "spec", "containers"})
              .get_array()[0],
          {"image"}) = pick({"a", "b", "c", "bad"});
    if (Chance(30))
      json::Ensure(rollout_, {"spec", "strategy", "type"}) =
          pick({"BlueGreen", "BlueGreen", "Rolling"});
    if (Chance(15))
      json::Ensure(rollout_, {"spec", "replicas"}) =
          static_cast<int>(1 + (random_() % 3));
    if (Chance(6)) Ask(pick({"promote", "promote", "abort", "retry"}));
    for (auto& [id, child] : children_) {
      if (id.kind == "Deployment" && Chance(60))
        json::Ensure(child, {"metadata", "deletionTimestamp"}) = "now";
    }
  }

  void Ask(const std::string& verb) {
    json::Ensure(rollout_, {"metadata", "annotations", "trimtab.io/" + verb}) =
        std::to_string(json::IntAt(
            rollout_,
            {"status", verb == "retry" ? "failure" : "next", "revision"}));
  }

  void Mend() {
    json::Ensure(
        json::Ensure(rollout_, {"spec", "template", "spec", "containers"})
            .get_array()[0],
        {"image"}) = "last";
  }

  void RunPods(bool hooks_fail) {
    now_ += absl::Seconds(10);
    for (auto& [id, child] : children_) {
      if (Chance(2)) continue;
      json::Value& status = json::Ensure(child, {"status"});
      if (id.kind == "Job" && status.is_null())
        json::Ensure(status, {"conditions"}) = json::Array(
            1, json::Value{
                   {"type", hooks_fail && Chance(4) ? "Failed" : "Complete"},
                   {"status", "True"}});
      if (id.kind != "Deployment" || engine::IsDeleting(child)) continue;
      const bool bad = ImageOf(child) == "bad";
      const int64_t size = json::IntAt(child, {"spec", "replicas"});
      json::Value& fresh = json::Ensure(child, {"status"}) = {
          {"observedGeneration", json::At(child, {"metadata", "generation"})},
          {"replicas", size},
          {"updatedReplicas", size},
          {"availableReplicas", bad ? 0 : size}};
      json::Ensure(fresh, {"conditions"}) = json::Array(
          1, json::Value{{"type", "Progressing"},
                         {"reason", bad ? "ProgressDeadlineExceeded" : ""}});
    }
  }

  // Writes in the engine's order, and may crash on the way. Returns Ready.
  bool Pass(bool crashes) {
    v1::ReconcileRequest request;
    for (const auto& [id, child] : children_)
      request.add_children(json::Serialize(child));
    const v1::ReconcileResponse reply =
        Plan(request, engine::Parent(rollout_), now_).value();
    const auto crash = [&] { return crashes && Chance(12); };
    for (const v1::Patch& patch : reply.patches()) {
      if (crash()) return false;
      json::MergePatch(rollout_, json::Parse(patch.merge_patch()).value());
    }
    std::set<ObjectId> wanted;
    bool whole = true;
    for (const v1::Child& child : reply.children()) {
      json::Value object = json::Parse(child.object()).value();
      json::Ensure(object, {"metadata", "namespace"}) = "n";
      EXPECT_TRUE(wanted.insert(ObjectId::Of(object)).second) << child.object();
      const bool lost = crash();
      whole &= !lost;
      if (!lost && child.update() != v1::Child::UPDATE_KEEP) Store(object);
    }
    if (!whole) return false;
    std::erase_if(children_, [&](const auto& entry) {
      return !wanted.contains(entry.first);
    });
    if (!crash())
      json::Ensure(rollout_, {"status"}) = json::Parse(reply.status()).value();
    return reply.conditions().rbegin()->status() == v1::Condition::STATUS_TRUE;
  }

  const json::Value& Serving() const {
    static const json::Value none;
    const auto service = children_.find({{"v1", "Service"}, "n", "web"});
    if (service == children_.end()) return none;
    const auto found = children_.find(
        {{"apps/v1", "Deployment"},
         "n",
         absl::StrCat("web-", NumberAt(service->second,
                                       {"spec", "selector", kSlotLabel}))});
    return found == children_.end() ? none : found->second;
  }

  static std::string_view ImageOf(const json::Value& deployment) {
    return json::StringAt(
        json::ArrayAt(deployment, {"spec", "template", "spec", "containers"})
            .at(0),
        {"image"});
  }

  size_t Count(std::string_view kind) const {
    return std::ranges::count_if(
        children_, [&](const auto& entry) { return entry.first.kind == kind; });
  }

  const json::Value& rollout() const { return rollout_; }

 private:
  void Store(const json::Value& object) {
    json::Value& stored = children_[ObjectId::Of(object)];
    const json::Value before = stored;
    json::MergePatch(stored, object);
    if (stored != before)
      json::Ensure(stored, {"metadata", "generation"}) =
          json::IntAt(before, {"metadata", "generation"}) + 1;
  }

  std::mt19937 random_;
  absl::Time now_ = absl::FromUnixSeconds(1800000000);
  std::map<ObjectId, json::Value> children_;
  json::Value rollout_ = json::ParseYaml(R"(
apiVersion: trimtab.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: "n"}
spec:
  replicas: 2
  revisionHistoryLimit: 2
  service: {ports: [{port: 80}]}
  strategy: {type: BlueGreen, scaleDownDelaySeconds: 30}
  hooks: {pre: {command: [a]}, post: {command: [b]}}
  template: {spec: {containers: [{name: c, image: a}]}}
)")
                             .value()[0];
};

TEST(RolloutsTest, WhateverHappensTheServiceHasPodsAndTheLastTemplateGoesLive) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    while (!world.Pass(false)) world.RunPods(false);
    for (int step = 0; step < 120; ++step) {
      const std::string before(NameOf(world.Serving()));
      world.Meddle();
      world.RunPods(true);
      world.Pass(true);
      const json::Value& serving = world.Serving();
      ASSERT_TRUE(serving.is_object()) << step;
      // The Service moves only to pods that have been up.
      if (NameOf(serving) != before)
        ASSERT_NE(World::ImageOf(serving), "bad") << world.rollout();
    }
    world.Mend();
    bool ready = false;
    for (int step = 0; step < 100; ++step) {
      world.Ask("promote");
      world.Ask("retry");
      world.RunPods(false);
      ready = world.Pass(false);
    }
    ASSERT_TRUE(ready);
    EXPECT_EQ(World::ImageOf(world.Serving()), "last");
    EXPECT_EQ(world.Count("Deployment"), 1);
    EXPECT_LE(world.Count("ControllerRevision"), 3);
  }
}

}  // namespace
}  // namespace trimtab::orchestrator::rollouts
