// The built-in controller of IdledServices.
#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::idling {

inline constexpr char kName[] = "idling";

std::shared_ptr<BuiltIn> Make(const Context& context);

}  // namespace trimtab::orchestrator::idling
