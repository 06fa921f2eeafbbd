#pragma once

#include "absl/status/status.h"
#include "libs/serving/service.h"
#include "services/gateway/sites.h"

namespace trimtab::gateway {

// Writes a second, for each identity on each replica.
struct WriteRates {
  int normal = 500;
  int high = 5000;
};

// Serves the Gateway API until the service is told to stop.
absl::Status Serve(serving::Service& service, Sites& sites, WriteRates rates);

}  // namespace trimtab::gateway
