#pragma once

#include <memory>

#include "absl/time/time.h"
#include "libs/engine/reconciler.h"
#include "libs/serving/channel.h"

namespace trimtab::engine {

// A reconciler in another process. Each call may take `timeout`.
std::unique_ptr<Reconciler> RemoteReconciler(const serving::DialOptions& where,
                                             absl::Duration timeout);

}  // namespace trimtab::engine
