#include "services/orchestrator/rollouts/objects.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "services/orchestrator/pod_template.h"
#include "services/orchestrator/rollouts/course.h"

namespace trimtab::orchestrator::rollouts {
namespace {

class Objects {
 public:
  Objects(const State& state, const Facts& facts, v1::ReconcileResponse& reply)
      : state_(state),
        facts_(facts),
        name_(facts.rollout.id().name),
        reply_(reply) {}

  void Add() {
    const bool deployed = state_.next && state_.stage > Stage::kPreHook;
    if (deployed) AddDeployment(*state_.next, facts_.replicas());
    if (state_.live && !(deployed && state_.in_place()))
      AddDeployment(*state_.live, facts_.live_size());
    for (const Placement& each : state_.retiring) {
      if (const json::Value& it = facts_.Deployment(each.slot); it.is_object())
        engine::KeepChild(reply_, it);
    }
    if (json::At(facts_.spec, {"service"}).is_object()) AddServices(deployed);
    AddHooks();
    AddRevisions();
    reply_.set_complete(true);
  }

 private:
  json::Value Make(const engine::Kind& kind, std::string_view name) const {
    json::Value object = engine::Named(kind, name);
    json::Ensure(object, {"metadata", "labels", kRolloutLabel}) = name_;
    return object;
  }

  json::Value SelectorOf(const Placement* placement) const {
    return {
        {kRolloutLabel, name_},
        {kSlotLabel, absl::StrCat(placement == nullptr ? 0 : placement->slot)}};
  }

  void AddDeployment(const Placement& placement, int64_t size) {
    json::Value deployment = Make({"apps/v1", "Deployment"},
                                  absl::StrCat(name_, "-", placement.slot));
    json::Value pod = facts_.TemplateOf(placement);
    if (pod.is_null()) {
      engine::KeepChild(reply_, deployment);
      return;
    }
    json::MergePatch(json::Ensure(pod, {"metadata", "labels"}),
                     SelectorOf(&placement));
    const bool recreates = facts_.strategy() == "Recreate";
    json::Value strategy =
        json::Object{{"type", recreates ? "Recreate" : "RollingUpdate"}};
    for (const char* field : {"maxSurge", "maxUnavailable"}) {
      if (!recreates)
        json::Ensure(strategy, {"rollingUpdate", field}) =
            json::At(facts_.spec, {"strategy", field});
    }
    json::Ensure(deployment, {"metadata", "annotations"}) = {
        {kRevisionAnnotation, absl::StrCat(placement.revision)},
        {kHashAnnotation, placement.hash}};
    json::Ensure(deployment, {"spec"}) = {
        {"replicas", size},
        {"selector", json::Object{{"matchLabels", SelectorOf(&placement)}}},
        {"strategy", std::move(strategy)},
        {"minReadySeconds", json::IntAt(facts_.spec, {"minReadySeconds"})},
        {"progressDeadlineSeconds",
         json::At(facts_.spec, {"progressDeadlineSeconds"})},
        {"revisionHistoryLimit", 1},
        {"template", std::move(pod)}};
    // With Recreate no second one may run, so a deleted one goes when its pods
    // would anyway.
    const bool lets_go = recreates && state_.next &&
                         state_.stage > Stage::kPreHook &&
                         engine::IsDeleting(facts_.Deployment(placement.slot));
    engine::AddChild(reply_, deployment).set_protect(!lets_go);
  }

  void AddServices(bool deployed) {
    json::Value live = Make({"v1", "Service"}, name_);
    if (const json::Value& notes =
            json::At(facts_.spec, {"serviceAnnotations"});
        notes.is_object())
      json::Ensure(live, {"metadata", "annotations"}) = notes;
    json::Ensure(live, {"spec"}) = json::At(facts_.spec, {"service"});
    json::Ensure(live, {"spec", "selector"}) = SelectorOf(state_.serving());
    v1::Child& child = engine::AddChild(reply_, live);
    child.set_protect(true);
    // For its address.
    child.set_irreplaceable(true);
    if (facts_.strategy() != "BlueGreen") return;

    json::Value preview = Make({"v1", "Service"}, name_ + "-preview");
    json::Ensure(preview, {"spec", "selector"}) =
        SelectorOf(deployed ? &*state_.next : state_.serving());
    for (json::Value port : json::ArrayAt(live, {"spec", "ports"})) {
      json::Erase(port, {"nodePort"});
      Append(preview, {"spec", "ports"}, std::move(port));
    }
    engine::AddChild(reply_, preview);
  }

  json::Value MakeJob(const Placement& next, std::string_view which) const {
    const json::Value& hook = json::At(facts_.spec, {"hooks", which});
    // Without the template's labels, so that no Service sends it requests.
    json::Value pod;
    json::Ensure(pod, {"spec"}) = json::At(facts_.TemplateOf(next), {"spec"});
    json::Ensure(pod, {"metadata", "labels"}) =
        json::ObjectAt(hook, {"labels"});
    const json::Array& containers = json::ArrayAt(pod, {"spec", "containers"});
    json::Value container =
        EntryOf(containers, "name", json::StringAt(hook, {"container"}));
    if (container.is_null()) container = containers.at(0);
    for (const char* field : {"args", "lifecycle", "livenessProbe", "ports",
                              "readinessProbe", "startupProbe"})
      json::Erase(container, {field});
    json::Ensure(container, {"command"}) = json::At(hook, {"command"});
    AddEnvironment(container, json::ArrayAt(hook, {"env"}), true);
    json::Ensure(pod, {"spec", "containers"}) = json::Array(1, container);
    json::Ensure(pod, {"spec", "restartPolicy"}) = "Never";

    json::Value job =
        Make({"batch/v1", "Job"}, facts_.JobName(next.revision, which));
    json::Ensure(job, {"spec"}) = {
        {"backoffLimit",
         json::StringAt(hook, {"failurePolicy"}) == "Retry" ? 1000 : 0},
        {"activeDeadlineSeconds", json::At(hook, {"timeoutSeconds"})},
        {"template", std::move(pod)}};
    return job;
  }

  // The Jobs of the latest revision stay, for their logs.
  void AddHooks() {
    if (state_.failure && state_.failure->reason == "Aborted") return;
    for (const char* hook : {"pre", "post"}) {
      if (const json::Value& job = facts_.Job(state_.latest_revision, hook);
          job.is_object()) {
        engine::KeepChild(reply_, job);
      } else if (state_.next && HookOf(state_, facts_) == hook) {
        engine::AddChild(reply_, MakeJob(*state_.next, hook));
      }
    }
  }

  void AddRevisions() {
    std::set<int64_t> kept;
    for (const std::optional<Placement>& placement :
         {state_.live, state_.next}) {
      if (!placement || !kept.insert(placement->revision).second) continue;
      const json::Value& pod = facts_.TemplateOf(*placement);
      if (facts_.revisions.contains(placement->revision) || pod.is_null())
        continue;
      json::Value revision =
          Make({"apps/v1", "ControllerRevision"},
               absl::StrCat(name_, "-", placement->revision));
      json::Ensure(revision, {"revision"}) = placement->revision;
      json::Ensure(revision, {"data"}) = pod;
      engine::AddChild(reply_, revision).set_irreplaceable(true);
    }
    const size_t most =
        kept.size() + json::IntAt(facts_.spec, {"revisionHistoryLimit"});
    // Failed revisions must not push out the one that an undo goes back to.
    if (kept.size() < most &&
        facts_.revisions.contains(state_.previous_revision))
      kept.insert(state_.previous_revision);
    for (auto each = facts_.revisions.rbegin(); each != facts_.revisions.rend();
         ++each) {
      if (kept.size() < most) kept.insert(each->first);
      if (kept.contains(each->first)) engine::KeepChild(reply_, each->second);
    }
  }

  const State& state_;
  const Facts& facts_;
  const std::string& name_;
  v1::ReconcileResponse& reply_;
};

}  // namespace

void AddChildren(const State& state, const Facts& facts,
                 v1::ReconcileResponse& reply) {
  Objects(state, facts, reply).Add();
}

}  // namespace trimtab::orchestrator::rollouts
