#pragma once

#include <string>

#include "services/orchestrator/policy_gate.h"

namespace trimtab::orchestrator {

// A built-in controller of a namespaced kind with a `spec.serviceAccountName`.
// It acts as that account only while there is work, so that a settled object
// holds no watch.
class TenantKind : public BuiltIn {
 public:
  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request, const std::stop_token& stop) final;

 protected:
  // Its own account is trimtab-NAME.
  TenantKind(const Context& context, const std::string& name,
             const std::string& kind, std::string probe_spec);

  // What such kinds share. Finalize is shown no delegate if the namespace is
  // being deleted, which takes the account and its rights.
  const engine::Spec& base() const { return base_; }

  // Whether a parent that is not being deleted needs its account no more.
  virtual bool IsSettled(const engine::Parent& parent) const = 0;

 private:
  engine::Spec base_;
  PolicyGate gate_;
};

}  // namespace trimtab::orchestrator
