#pragma once

#include "libs/cluster/cluster.h"

namespace trimtab::cluster {

// Cluster::Abandon, with `cluster`'s own rights and all the checks that
// gateway.proto promises.
absl::StatusOr<api::AbandonResponse> AbandonIn(
    Cluster& cluster, const api::AbandonRequest& request,
    const std::stop_token& stop);

}  // namespace trimtab::cluster
