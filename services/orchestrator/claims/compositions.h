#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::claims {

// Tells each Composition whether a definition can use it.
std::shared_ptr<engine::Controller> StartCompositions(const Context& context);

}  // namespace trimtab::orchestrator::claims
