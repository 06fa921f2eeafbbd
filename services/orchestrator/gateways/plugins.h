#pragma once

#include <stop_token>

#include "libs/web/client.h"
#include "services/orchestrator/asker.h"

namespace trimtab::orchestrator::gateways {

// The ConfigMap `name` with the files of one of a configuration's plugins. It
// calls no registry, and fails, until `asker` is complete.
absl::StatusOr<json::Value> PullPlugin(web::Client& client,
                                       const json::Value& configuration,
                                       const json::Value& plugin,
                                       const std::string& name, Asker& asker,
                                       const std::stop_token& stop);

}  // namespace trimtab::orchestrator::gateways
