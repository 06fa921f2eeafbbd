#pragma once

#include "absl/status/status.h"
#include "trimtab/orchestrator/v1/reconciler.pb.h"

namespace trimtab::example {

// What reconciler.py does, in C++.
absl::Status Website(const orchestrator::v1::ReconcileRequest& request,
                     orchestrator::v1::ReconcileResponse& reply);

}  // namespace trimtab::example
