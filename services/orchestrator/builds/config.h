// Starts and prunes a BuildConfig's Builds. Pure.
#pragma once

#include "libs/engine/replies.h"

namespace trimtab::orchestrator::builds {

absl::StatusOr<v1::ReconcileResponse> PlanConfig(
    const v1::ReconcileRequest& request, const engine::Parent& config,
    absl::Time now);

}  // namespace trimtab::orchestrator::builds
