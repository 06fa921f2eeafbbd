#pragma once

#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::orchestrator {

// Which of `known` a list such as "*,-name" switches on. The first "name" or
// "-name" decides; a name that is not listed is on only if "*" is. A name that
// is not known is an error.
absl::StatusOr<std::set<std::string>> Select(
    std::string_view list, const std::set<std::string>& known);

}  // namespace trimtab::orchestrator
