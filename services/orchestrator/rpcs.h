#pragma once

#include "absl/status/status.h"
#include "libs/cluster/cluster.h"
#include "libs/kube/election.h"
#include "libs/serving/service.h"
#include "services/orchestrator/roster.h"

namespace trimtab::orchestrator {

// Serves the Orchestrator API until the service is told to stop.
absl::Status Serve(serving::Service& service, cluster::Cluster& cluster,
                   Roster& roster, const kube::Election& election);

}  // namespace trimtab::orchestrator
