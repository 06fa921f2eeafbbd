// The built-in controllers of ImageStreams and ImageRegistries.
#pragma once

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::images {

inline constexpr char kName[] = "image-streams";

Parts Make(const Context& context);

}  // namespace trimtab::orchestrator::images
