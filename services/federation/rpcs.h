#pragma once

#include <functional>

#include "services/federation/context.h"

namespace trimtab::federation {

// Serves the VersionManager API until the service is told to stop.
absl::Status Serve(const Context& context,
                   const std::function<absl::Status()>& ready);

}  // namespace trimtab::federation
