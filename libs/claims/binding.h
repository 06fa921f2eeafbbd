// Decides what a claim's composite and connection Secret are. Pure.
#pragma once

#include "absl/status/statusor.h"
#include "libs/claims/definition.h"
#include "libs/claims/stalled.h"

namespace trimtab::claims {

// The composite that `claim` asks for. `bound` is the one that it has, or null.
// A new one's name follows from the claim's namespace and name, so that no
// crash, replacement or restore can make a second.
json::Value CompositeFor(const Definition& definition, const json::Value& claim,
                         const json::Value& bound);

// The reconciler of Definition::ClaimSpec.
absl::StatusOr<v1::ReconcileResponse> Bind(const Definition& definition,
                                           const v1::ReconcileRequest& request);

}  // namespace trimtab::claims
