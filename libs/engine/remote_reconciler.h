#pragma once

#include <memory>

#include "absl/time/time.h"
#include "libs/engine/reconciler.h"
#include "libs/serving/channel.h"

namespace trimtab::engine {

// A reconciler in another process, which `channel` reaches at `address`. Each
// call may take `timeout`.
std::unique_ptr<Reconciler> RemoteReconciler(
    const std::shared_ptr<grpc::Channel>& channel, std::string address,
    absl::Duration timeout);

// The error of a call to `callee`, such as "reconciler", in words for its
// users.
absl::Status CallError(const absl::Status& error, std::string_view callee,
                       std::string_view address, absl::Duration timeout);

}  // namespace trimtab::engine
