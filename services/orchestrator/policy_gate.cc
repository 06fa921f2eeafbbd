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
  // In the order in which the policy looks.
  const json::Value& anywhere = json::At(spec, {"serviceAccount"});
  v1::Account& account = *reply.mutable_account();
  account.set_namespace_(anywhere.is_null()
                             ? std::string_view(ns)
                             : json::StringAt(anywhere, {"namespace"}));
  account.set_name(anywhere.is_null()
                       ? json::StringAt(spec, {"serviceAccountName"})
                       : json::StringAt(anywhere, {"name"}));
  return absl::OkStatus();
}

}  // namespace trimtab::orchestrator
