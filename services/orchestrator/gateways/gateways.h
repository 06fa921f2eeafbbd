// The built-in controllers of the Gateway API's Gateways and GatewayClasses,
// and of the kinds that configure them.
#pragma once

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::gateways {

inline constexpr char kName[] = "gateways";

Parts Make(const Context& context);

}  // namespace trimtab::orchestrator::gateways
