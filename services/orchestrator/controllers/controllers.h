// The built-in controller of the kind Controller.
#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::controllers {

inline constexpr char kName[] = "controllers";
inline constexpr char kApiVersion[] = "trimtab.io/v1alpha1";

std::shared_ptr<BuiltIn> Make(const Context& context);

}  // namespace trimtab::orchestrator::controllers
