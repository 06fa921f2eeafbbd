#pragma once

#include <grpcpp/support/server_callback.h>

#include "libs/serving/service.h"
#include "services/gateway/gatekeeper.h"

namespace trimtab::gateway {

// Serves one Watch call: it keeps checking the caller's rights, and passes a
// subscription's messages on as fast as the caller reads. The reactor owns
// itself.
grpc::ServerWriteReactor<v1::WatchResponse>* StartWatchStream(
    serving::Service& service, Sites& sites, Gatekeeper& gatekeeper,
    std::string token, v1::WatchRequest request);

}  // namespace trimtab::gateway
