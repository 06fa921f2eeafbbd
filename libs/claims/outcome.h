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

v1::ReconcileResponse Conclude(const Definition& definition,
                               const Composition& composition,
                               const Scene& scene, Draft draft);

// After a fatal result: it tells why, and neither writes nor prunes a child.
v1::ReconcileResponse GiveUp(const Step& step, const fn::Result& fatal,
                             const Scene& scene, Draft draft);

}  // namespace trimtab::claims
