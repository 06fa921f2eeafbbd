#pragma once

#include "absl/status/statusor.h"
#include "libs/json/json.h"
#include "libs/kube/config.h"

namespace trimtab::gateway {

// How to reach a member, from its MemberCluster's spec and its Secret. It takes
// only values, never a kubeconfig, so nothing here can name a program or a
// file. FailedPrecondition says what is unusable.
absl::StatusOr<kube::Config> ReadMemberConfig(const json::Value& spec,
                                              const json::Value& secret);

}  // namespace trimtab::gateway
