// Takes one Build through its phases. Pure.
#pragma once

#include "libs/engine/replies.h"

namespace trimtab::orchestrator::builds {

inline constexpr char kConfigLabel[] = "trimtab.io/build-config";

absl::StatusOr<v1::ReconcileResponse> PlanBuild(
    const v1::ReconcileRequest& request, const engine::Parent& build,
    absl::Time now);

}  // namespace trimtab::orchestrator::builds
