#pragma once

#include "absl/status/status.h"
#include "libs/cluster/direct.h"
#include "libs/serving/service.h"

namespace trimtab::gateway {

// Writes a second, for each identity on each replica.
struct WriteRates {
  int normal = 500;
  int high = 5000;
};

// Serves the Gateway API from `cluster` until the service is told to stop.
absl::Status Serve(serving::Service& service, cluster::DirectCluster& cluster,
                   WriteRates rates);

}  // namespace trimtab::gateway
