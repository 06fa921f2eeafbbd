#pragma once

#include <string>

#include "benchmarks/lab.h"

namespace trimtab::bench {

// The Database example's definition, in another group.
absl::StatusOr<json::Value> MakeDefinition(const Lab& lab,
                                           const std::string& group);

}  // namespace trimtab::bench
