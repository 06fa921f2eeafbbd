// The built-in controller of TemplateInstances.
#pragma once

#include <memory>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::templates {

inline constexpr char kName[] = "templates";

std::shared_ptr<BuiltIn> Make(const Context& context);

}  // namespace trimtab::orchestrator::templates
