// The children that a Rollout's state calls for. Pure.
#pragma once

#include "services/orchestrator/rollouts/facts.h"

namespace trimtab::orchestrator::rollouts {

// Adds the complete set.
void AddChildren(const State& state, const Facts& facts,
                 v1::ReconcileResponse& reply);

}  // namespace trimtab::orchestrator::rollouts
