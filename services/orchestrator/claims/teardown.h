#pragma once

#include "libs/engine/reconciler.h"
#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::claims {

// Finalize for a definition, whose controller has `spec`: claims go, then
// composites, then their controllers. The engine then deletes the CRDs. Without
// the spec's opt-in, it deletes no instance and waits.
absl::StatusOr<v1::FinalizeResponse> TearDown(
    const Context& context, const engine::Spec& spec,
    const v1::FinalizeRequest& request, const std::stop_token& stop);

}  // namespace trimtab::orchestrator::claims
