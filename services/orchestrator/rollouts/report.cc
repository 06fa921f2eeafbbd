#include "services/orchestrator/rollouts/report.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/engine/problem.h"
#include "services/orchestrator/rollouts/course.h"

namespace trimtab::orchestrator::rollouts {
namespace {

struct Verdict {
  std::string reason;
  std::string message;
};

int64_t Count(const State& state, const Facts& facts, std::string_view field) {
  const Placement* serving = state.serving();
  return serving == nullptr
             ? 0
             : json::IntAt(facts.Deployment(serving->slot), {"status", field});
}

int64_t MaxUnavailable(const Facts& facts) {
  if (facts.strategy() == "Recreate") return 0;
  const json::Value& limit =
      json::At(facts.spec, {"strategy", "maxUnavailable"});
  int32_t percent = 0;
  if (!absl::SimpleAtoi(absl::StripSuffix(json::StringAt(limit, {}), "%"),
                        &percent))
    return json::IntAt(limit, {});
  return facts.replicas() * percent / 100;
}

Verdict UnderWay(const Placement& next, const State& state,
                 const Facts& facts) {
  const std::string revision = absl::StrCat("Revision ", next.revision);
  const std::string& name = facts.rollout.id().name;
  if (const std::string_view hook = HookOf(state, facts); !hook.empty())
    return {"RunningHook",
            absl::StrCat(revision, " waits for the Job ",
                         facts.JobName(next.revision, hook), ".")};
  if (state.stage == Stage::kAwaitingPromotion &&
      facts.IsUp(next, facts.replicas())) {
    return {"AwaitingPromotion",
            absl::StrCat(revision, " is ready behind the Service ", name,
                         "-preview. To go on: trimtab rollout promote ", name)};
  }
  return {facts.IsOverdue(next) ? "DeadlineExceeded" : "Progressing",
          absl::StrCat(revision, " waits for the pods of the Deployment ", name,
                       "-", next.slot, ".")};
}

// Why the wanted template is not live, if it is not.
std::optional<Verdict> Obstacle(const State& state, const Facts& facts) {
  if (state.next) return UnderWay(*state.next, state, facts);
  if (!facts.missing.empty()) return Verdict{"WaitingForImage", facts.missing};
  if (facts.wanted_hash != state.template_hash) {
    return json::BoolAt(facts.spec, {"paused"})
               ? Verdict{"RolloutPaused",
                         "The template has changed, and spec.paused is set."}
               : Verdict{"Progressing", "The template has changed again."};
  }
  if (!state.failure) return std::nullopt;
  return Verdict{
      state.failure->reason,
      absl::StrCat("Revision ", state.failure->revision,
                   " was withdrawn: ", state.failure->message,
                   ". Change the template, or run: trimtab rollout retry ",
                   facts.rollout.id().name)};
}

}  // namespace

json::Object Figures(const State& state, const Facts& facts) {
  json::Object figures;
  for (const char* field : {"replicas", "readyReplicas", "availableReplicas"})
    figures[field] = Count(state, facts, field);
  const Placement* serving = state.serving();
  figures["selector"] =
      absl::StrCat(kRolloutLabel, "=", facts.rollout.id().name, ",", kSlotLabel,
                   "=", serving == nullptr ? 0 : serving->slot);
  json::Array history;
  for (const auto& [number, revision] : facts.revisions) {
    json::Array images;
    for (const json::Value& container :
         json::ArrayAt(revision, {"data", "spec", "containers"}))
      images.emplace_back(json::StringAt(container, {"image"}));
    history.insert(
        history.begin(),
        json::Object{{"revision", number}, {"images", std::move(images)}});
  }
  figures["history"] = std::move(history);
  return figures;
}

void AddConditions(const State& state, const Facts& facts,
                   v1::ReconcileResponse& reply) {
  const bool available =
      Count(state, facts, "availableReplicas") >=
      std::max<int64_t>(1, facts.replicas() - MaxUnavailable(facts));
  engine::AddCondition(reply, "Available", available,
                       available ? "EnoughPods" : "TooFewPods",
                       available ? "Enough live pods are available."
                                 : "Too few live pods are available.");

  const std::optional<Verdict> obstacle = Obstacle(state, facts);
  const Verdict progress = obstacle.value_or(
      Verdict{"RolledOut",
              absl::StrCat("Revision ", state.live ? state.live->revision : 0,
                           " is live.")});
  engine::AddCondition(reply, "Progressing",
                       !state.failure && progress.reason != "DeadlineExceeded",
                       progress.reason, progress.message);

  std::vector<std::string> deleted;
  for (const json::Value* child :
       {&facts.service, &facts.Deployment(state.live ? state.live->slot : 0)}) {
    if (engine::IsDeleting(*child))
      deleted.push_back(engine::ObjectId::Of(*child).ToString());
  }
  if (!deleted.empty()) {
    engine::AddCondition(reply, "ChildDeleted", true, "StillServing",
                         engine::Summarize(deleted) +
                             " was deleted, and is kept by a finalizer. To "
                             "have it made anew, run trimtab release on it.");
  }
  if (!obstacle && state.live && !facts.IsUp(*state.live, facts.live_size()) &&
      !(available && engine::IsDeleting(facts.Deployment(state.live->slot)))) {
    engine::AddCondition(reply, "Ready", false, "Progressing",
                         "The live Deployment does not have all its pods.");
  } else {
    engine::AddCondition(reply, "Ready", !obstacle, progress.reason,
                         progress.message);
  }
}

}  // namespace trimtab::orchestrator::rollouts
