#pragma once

#include <memory>

#include "libs/claims/pipeline.h"

namespace trimtab::claims {

// The reconciler of Definition::CompositeSpec: it chooses a Composition, acts
// as that one's account, and runs its pipeline.
std::unique_ptr<engine::Reconciler> MakeComposer(Definition definition,
                                                 Callees callees);

}  // namespace trimtab::claims
