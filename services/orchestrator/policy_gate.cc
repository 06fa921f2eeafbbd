#include "services/orchestrator/policy_gate.h"

#include "libs/engine/policy_probe.h"

namespace trimtab::orchestrator {

absl::Status PolicyGate::Name(const engine::Parent& parent,
                              v1::DelegateResponse& reply,
                              const std::stop_token& stop) {
  const std::string& ns = parent.id().ns;
  if (!seen_) {
    const absl::Status status = engine::CheckImpersonationPolicy(
        context_.cluster, kind_, ns.empty() ? "" : context_.suite_namespace,
        probe_spec_, stop);
    // Unavailable, since the probe also fails while the gateway restarts.
    if (!status.ok()) return absl::UnavailableError(status.message());
    seen_ = true;
  }
  const json::Value& spec = json::At(parent.object(), {"spec"});
  v1::Account& account = *reply.mutable_account();
  account.set_namespace_(
      ns.empty() ? json::StringAt(spec, {"serviceAccount", "namespace"})
                 : std::string_view(ns));
  account.set_name(ns.empty() ? json::StringAt(spec, {"serviceAccount", "name"})
                              : json::StringAt(spec, {"serviceAccountName"}));
  return absl::OkStatus();
}

}  // namespace trimtab::orchestrator
