// The built-in controller of NamespaceDefaults, with the controller that it
// starts for each.
#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::namespace_defaults {

inline constexpr char kName[] = "namespace-defaults";

std::shared_ptr<BuiltIn> Make(const Context& context);

}  // namespace trimtab::orchestrator::namespace_defaults
