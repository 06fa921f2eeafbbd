#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace trimtab::json {

// Succeeds where Parse would, but builds nothing. An error never quotes the
// text.
absl::Status Validate(std::string_view text);

}  // namespace trimtab::json
