// The built-in controller of CompositeResourceDefinitions, with the controllers
// that it starts.
#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::claims {

inline constexpr char kName[] = "claims";

std::shared_ptr<BuiltIn> Make(const Context& context);

}  // namespace trimtab::orchestrator::claims
