// The steps from a changed template to a live one. Pure.
#pragma once

#include "services/orchestrator/rollouts/facts.h"

namespace trimtab::orchestrator::rollouts {

// Takes every step that the facts allow.
State Advance(State state, const Facts& facts);

// The hook that `state.next` is at, "pre" or "post"; empty if it is at none.
std::string_view HookOf(const State& state, const Facts& facts);

}  // namespace trimtab::orchestrator::rollouts
