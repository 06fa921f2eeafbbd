#pragma once

#include <stop_token>

#include "absl/status/status.h"
#include "libs/cluster/cluster.h"

namespace trimtab::orchestrator::controllers {

// Succeeds if the API server refuses, in a dry run, a Controller whose author
// may not impersonate its account. Without that, anyone who can create a
// Controller could act as any account.
absl::Status CheckImpersonationPolicy(cluster::Cluster& cluster,
                                      const std::stop_token& stop);

}  // namespace trimtab::orchestrator::controllers
