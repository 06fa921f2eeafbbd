// The built-in controller of Rollouts.
#pragma once

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::rollouts {

inline constexpr char kName[] = "rollouts";

// Pure.
absl::StatusOr<v1::ReconcileResponse> Plan(const v1::ReconcileRequest& request,
                                           const engine::Parent& rollout,
                                           absl::Time now);

Parts Make(const Context& context);

}  // namespace trimtab::orchestrator::rollouts
