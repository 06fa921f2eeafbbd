// The built-in controller of the kind Controller.
#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::controllers {

inline constexpr char kName[] = "controllers";
using engine::kApiVersion;

std::shared_ptr<BuiltIn> Make(const Context& context);

}  // namespace trimtab::orchestrator::controllers
