// The built-in controllers of Builds, BuildConfigs and BuildProfiles.
#pragma once

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::builds {

inline constexpr char kName[] = "builds";

Parts Make(const Context& context);

}  // namespace trimtab::orchestrator::builds
