#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::templates {

// Replaces each `[CLASS]{N}` with N characters of that class, drawn evenly from
// the system's secure source. Other text stays. Errors are InvalidArgument.
absl::StatusOr<std::string> Expand(std::string_view expression);

}  // namespace trimtab::templates
