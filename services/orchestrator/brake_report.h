// How the prune brake shows on the object that a controller runs for.
#pragma once

#include "libs/engine/desired.h"

namespace trimtab::orchestrator {

inline constexpr char kBrakeCondition[] = "PruneBraked";
inline constexpr char kBraked[] =
    "Pruning is held back: the reconciler has dropped a large share of all "
    "children. If it is wrong, fix it. If it is right, raise "
    "spec.pruneBrake.percent.";

void ReportBrake(v1::ReconcileResponse& reply);

// Whether the status says so. A change of the spec releases the brake.
bool WasBraked(const engine::Parent& object);

}  // namespace trimtab::orchestrator
