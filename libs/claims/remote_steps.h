#pragma once

#include <functional>

#include "libs/claims/pipeline.h"
#include "libs/serving/channel.h"

namespace trimtab::claims {

using Locate = std::function<absl::StatusOr<serving::DialOptions>(const Step&)>;

// Steps in other processes, at what `locate` gives. A connection is kept until
// it has been idle for some minutes. It leaves `has_status` to the caller.
Callees RemoteSteps(Locate locate);

}  // namespace trimtab::claims
