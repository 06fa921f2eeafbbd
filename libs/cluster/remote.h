#pragma once

#include <memory>

#include "libs/cluster/cluster.h"
#include "libs/serving/channel.h"

namespace trimtab::cluster {

// A Cluster behind the gateway. `token` proves who we are.
std::unique_ptr<Cluster> ThroughGateway(
    const std::shared_ptr<grpc::Channel>& channel, serving::TokenSource token);

}  // namespace trimtab::cluster
