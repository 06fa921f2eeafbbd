#pragma once

#include <string_view>

#include "libs/json/json.h"
#include "libs/kube/discovery.h"

namespace trimtab::kube {

// Whether any of a webhook's rules matches an operation, such as "CREATE", on
// the resource itself, in that very version.
bool RulesMatch(const json::Array& rules, const Resource& resource,
                std::string_view operation);

}  // namespace trimtab::kube
