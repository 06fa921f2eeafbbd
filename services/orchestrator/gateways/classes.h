// Which GatewayClasses are ours, and their controller.
#pragma once

#include "services/orchestrator/asker.h"
#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::gateways {

inline constexpr char kApiGroup[] = "gateway.networking.k8s.io";
inline constexpr char kConfigurationKind[] = "GatewayConfiguration";

inline engine::Kind ApiKind(std::string kind) {
  return {"gateway.networking.k8s.io/v1", std::move(kind)};
}

// Whether it has our controller's name, or points at a GatewayConfiguration.
// Some proxies serve only classes that have their own name.
bool IsOurs(const json::Value& gateway_class);

absl::Status CheckConfiguration(const json::Value& configuration);

// Of one of our classes. An error says why the class is not accepted.
absl::StatusOr<json::Value> ConfigurationOf(const json::Value& gateway_class,
                                            Asker& asker);

std::shared_ptr<BuiltIn> MakeClasses(const Context& context);

}  // namespace trimtab::orchestrator::gateways
