#include "services/orchestrator/tenant_kind.h"

#include "absl/status/status_macros.h"
#include "libs/engine/replies.h"

namespace trimtab::orchestrator {

TenantKind::TenantKind(const Context& context, const std::string& name,
                       const std::string& kind, std::string probe_spec)
    : base_{.name = "suite." + name,
            .parent = {engine::kApiVersion, kind},
            .finalizes = [](const json::Value&) { return true; },
            .lazy_finalizer = true,
            .related = {{.kind = {"v1", "Namespace"},
                         .field_selector = "status.phase=Terminating"}},
            .any_related_kind = true,
            .delegates = true,
            .account = {context.suite_namespace, "trimtab-" + name}},
      gate_(context, kind, std::move(probe_spec)) {}

absl::StatusOr<v1::DelegateResponse> TenantKind::Delegate(
    const v1::DelegateRequest& request, const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
  const engine::Parent parent(std::move(object));
  v1::DelegateResponse reply;
  if (parent.deleting()) {
    const v1::Related* terminating = engine::Require(
        request.related(), *reply.mutable_needs(),
        engine::MakeNeed({"v1", "Namespace"}, "", parent.id().ns));
    if (terminating == nullptr || !terminating->objects().empty()) return reply;
  } else if (IsSettled(parent)) {
    return reply;
  }
  ABSL_RETURN_IF_ERROR(gate_.Name(parent, reply, stop));
  return reply;
}

}  // namespace trimtab::orchestrator
