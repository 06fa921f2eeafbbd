#pragma once

#include <atomic>
#include <string>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator {

// Answers Delegate for a kind whose objects name an account, but only once the
// impersonation policy has been seen to guard that kind. Thread-safe.
class PolicyGate {
 public:
  // `probe_spec` is as for CheckImpersonationPolicy.
  PolicyGate(const Context& context, std::string kind, std::string probe_spec)
      : context_(context),
        kind_(std::move(kind)),
        probe_spec_(std::move(probe_spec)) {}

  // Puts the account that `parent` names into `reply`.
  absl::Status Name(const engine::Parent& parent, v1::DelegateResponse& reply,
                    const std::stop_token& stop);

 private:
  const Context& context_;
  const std::string kind_;
  const std::string probe_spec_;
  std::atomic<bool> seen_ = false;
};

}  // namespace trimtab::orchestrator
