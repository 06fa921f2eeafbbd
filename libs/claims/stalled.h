#pragma once

#include <string_view>

#include "libs/engine/desired.h"

namespace trimtab::claims {

namespace v1 = ::trimtab::orchestrator::v1;

// Makes `reply` say why a claim or a composite is not synced. What was ready
// for its present spec stays so: nothing has been taken away.
void Stall(const json::Value& object, std::string_view reason,
           std::string_view message, v1::ReconcileResponse& reply);

}  // namespace trimtab::claims
