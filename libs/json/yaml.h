#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"

namespace trimtab::json {

// Reads every document of a YAML (or JSON) text, leaving out empty ones. Plain
// scalars get the types that kubectl gives them. An error names the line and
// never quotes the text. Aliases may expand to a million values at most.
absl::StatusOr<std::vector<Value>> ParseYaml(const std::string& text);

// One document, ending in a line break, that kubectl reads back as `value`.
std::string ToYaml(const Value& value);

}  // namespace trimtab::json
