#include "services/orchestrator/rollouts/rollouts.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "services/orchestrator/jobs.h"
#include "services/orchestrator/memory.h"
#include "services/orchestrator/planned_kind.h"
#include "services/orchestrator/pod_template.h"
#include "services/orchestrator/rollouts/course.h"
#include "services/orchestrator/rollouts/objects.h"
#include "services/orchestrator/rollouts/report.h"

namespace trimtab::orchestrator::rollouts {
namespace {

absl::Status Check(const json::Value& spec) {
  json::Value pod = json::At(spec, {"template"});
  ABSL_RETURN_IF_ERROR(CheckPodTemplate(pod));
  for (const json::Value& trigger : json::ArrayAt(spec, {"triggers"})) {
    const json::Value& name = json::At(trigger, {"container"});
    if (std::ranges::none_of(ContainersOf(pod), [&](const json::Value* it) {
          return json::At(*it, {"name"}) == name;
        }))
      return absl::InvalidArgumentError(
          absl::StrCat("a trigger names the container ",
                       json::StringAt(name, {}), ", which the template lacks"));
  }
  for (const auto& [which, hook] : json::ObjectAt(spec, {"hooks"})) {
    const std::string_view name = json::StringAt(hook, {"container"});
    if (!name.empty() &&
        EntryOf(json::ArrayAt(pod, {"spec", "containers"}), "name", name)
            .is_null())
      return absl::InvalidArgumentError(absl::StrCat(
          "a hook names the container ", name, ", which the template lacks"));
  }
  return absl::OkStatus();
}

// A request that has been met, or never can be, must not meet a later revision
// of that number.
void DropSpentRequests(const State& state, const Facts& facts,
                       v1::ReconcileResponse& reply) {
  const int64_t next = state.next ? state.next->revision : -1;
  for (const auto& [verb, open] :
       {std::pair{"promote", next},
        {"abort", next},
        {"retry", state.failure ? state.failure->revision : -1}}) {
    if (facts.Asked(verb) != 0 && facts.Asked(verb) != open)
      engine::Annotate(*reply.mutable_patches(), facts.rollout.object(),
                       absl::StrCat("trimtab.io/", verb), nullptr);
  }
}

}  // namespace

absl::StatusOr<v1::ReconcileResponse> Plan(const v1::ReconcileRequest& request,
                                           const engine::Parent& rollout,
                                           absl::Time now) {
  ABSL_RETURN_IF_ERROR(Check(json::At(rollout.object(), {"spec"})));
  v1::ReconcileResponse reply;
  Asker asker(request, reply);
  const Facts facts(request, rollout, asker, now);
  const Memory memory(
      rollout, {"latestRevision", "previousRevision", "templateHash", "live",
                "next", "stage", "retiring", "failure"});
  const State before = State::From(memory.recalled());
  const State state = Advance(before, facts);
  // First, so that a crash cannot drop a request that the state has not taken
  // in.
  memory.Save(reply, state.ToJson(), Figures(state, facts));
  DropSpentRequests(state, facts, reply);
  AddChildren(state, facts, reply);
  for (const auto& [name, job] : facts.jobs) {
    if (state.next == std::nullopt ||
        facts.JobName(state.next->revision, HookOf(state, facts)) != name)
      Mothball(job, asker, reply);
  }
  AddConditions(state, facts, reply);
  for (const Placement& each : state.retiring)
    engine::RequeueAt(reply, each.until, now);
  if (state.failure && !before.failure) {
    engine::AddWarning(
        reply, state.failure->reason,
        absl::StrCat("Revision ", state.failure->revision,
                     " was withdrawn: ", state.failure->message));
  }
  reply.set_provisional(true);
  return reply;
}

Parts Make(const Context& context) {
  engine::Spec spec = context.SpecOf(kName, kName, OwnKind("Rollout"));
  spec.children = {{"apps/v1", "ControllerRevision"},
                   {"apps/v1", "Deployment"},
                   {"batch/v1", "Job"},
                   {"v1", "Service"}};
  spec.foreign_delegates = true;
  return {MakePlannedKind(
      context, std::move(spec),
      R"({"serviceAccountName":"trimtab-policy-probe","template":{}})", Plan)};
}

}  // namespace trimtab::orchestrator::rollouts
