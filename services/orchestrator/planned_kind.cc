#include "services/orchestrator/planned_kind.h"

#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "services/orchestrator/policy_gate.h"

namespace trimtab::orchestrator {
namespace {

class PlannedKind : public BuiltIn {
 public:
  PlannedKind(const Context& context, engine::Spec spec, std::string probe_spec,
              Planner plan)
      : spec_(std::move(spec)),
        gate_(context, spec_.parent.kind, std::move(probe_spec)),
        plan_(std::move(plan)) {}

  engine::Spec MakeSpec() override { return spec_; }

  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value parent, json::Parse(request.parent()));
    v1::DelegateResponse reply;
    ABSL_RETURN_IF_ERROR(
        gate_.Name(engine::Parent(std::move(parent)), reply, stop));
    return reply;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value parent, json::Parse(request.parent()));
    return plan_(request, engine::Parent(std::move(parent)), absl::Now());
  }

 private:
  const engine::Spec spec_;
  PolicyGate gate_;
  const Planner plan_;
};

}  // namespace

std::shared_ptr<BuiltIn> MakePlannedKind(const Context& context,
                                         engine::Spec spec,
                                         std::string probe_spec, Planner plan) {
  spec.delegates = spec.any_related_kind = spec.record_children = true;
  spec.allowed_namespaces = {"*"};
  // Pruning is routine here, and one tenant's must not stop another's.
  spec.prune_limits.percent = 100;
  // One edit is followed by many steps.
  spec.free_streak = 100;
  return std::make_shared<PlannedKind>(context, std::move(spec),
                                       std::move(probe_spec), std::move(plan));
}

}  // namespace trimtab::orchestrator
