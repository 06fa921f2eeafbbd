// The objects of a Gateway's data plane and control plane. Pure.
#pragma once

#include <span>
#include <string>

#include "services/orchestrator/gateways/listeners.h"

namespace trimtab::orchestrator::gateways {

// The name of the data plane's Rollout and Service; the others' begin with it.
std::string StemOf(std::string_view gateway);

// The ConfigMap for one of a configuration's plugins.
std::string PluginMapName(std::string_view gateway, const json::Value& plugin);

// All but the plugins' ConfigMaps. The configuration must have passed its
// check.
void AddPlanes(const engine::Parent& gateway, const json::Value& configuration,
               std::span<const Listener> listeners,
               std::span<const json::Value> extensions,
               v1::ReconcileResponse& reply);

}  // namespace trimtab::orchestrator::gateways
