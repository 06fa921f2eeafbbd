#pragma once

#include <grpcpp/support/server_callback.h>

#include "services/federation/context.h"

namespace trimtab::federation {

kube::Access RecordAccess(std::string verb, bool cluster_scoped,
                          std::string ns);

// Serves one Watch call. The reactor owns itself.
grpc::ServerWriteReactor<v1::WatchResponse>* StartRecordStream(
    const Context& context, std::string token, v1::WatchRequest request);

}  // namespace trimtab::federation
