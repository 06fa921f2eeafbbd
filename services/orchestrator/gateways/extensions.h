// The controller of GatewayExtensions, which holds one that is in use.
#pragma once

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::gateways {

// Followed by an extension's name, on the Rollout of a data plane that uses it.
inline constexpr char kExtensionLabelPrefix[] = "extension.trimtab.io/";

std::shared_ptr<BuiltIn> MakeExtensions(const Context& context);

}  // namespace trimtab::orchestrator::gateways
