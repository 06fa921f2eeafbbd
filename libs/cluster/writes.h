#pragma once

#include "absl/status/statusor.h"
#include "libs/cluster/cluster.h"
#include "libs/kube/discovery.h"
#include "libs/kube/transport.h"

namespace trimtab::cluster {

// The HTTP request that carries out `write` with its preconditions, or why
// there can be none. Pure.
absl::StatusOr<kube::Request> RequestFor(const api::Write& write,
                                         const kube::Resource& resource);

// What the caller is told of the API server's answer. Pure.
api::WriteResult ResultOf(const api::Write& write,
                          absl::StatusOr<std::string> body);

}  // namespace trimtab::cluster
