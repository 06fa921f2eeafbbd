// What a Rollout's status tells, besides its state. Pure.
#pragma once

#include "services/orchestrator/rollouts/facts.h"

namespace trimtab::orchestrator::rollouts {

// The counts, the selector and the history.
json::Object Figures(const State& state, const Facts& facts);

void AddConditions(const State& state, const Facts& facts,
                   v1::ReconcileResponse& reply);

}  // namespace trimtab::orchestrator::rollouts
