// Turns a pipeline's last draft into children and a status. Pure.
#pragma once

#include <string_view>

#include "libs/claims/pipeline.h"

namespace trimtab::claims {

// Of the claim that the composite, or the one that composed it, is bound to.
// Composed objects go there by default. Empty if there is no claim.
std::string_view ClaimNamespace(const json::Value& composite);

engine::ObjectId ConnectionSecretOf(const json::Value& composite,
                                    const Composition& composition);

// `secret` is that Secret as it is, or null.
v1::ReconcileResponse Conclude(const Definition& definition,
                               const Composition& composition,
                               const Scene& scene, const json::Value& secret,
                               Draft draft);

}  // namespace trimtab::claims
