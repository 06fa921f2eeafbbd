#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"

namespace trimtab::cli {

// The objects in a YAML or JSON file, in those of a folder, or for "-" in
// standard input. A List stands for its items, as for kubectl. Errors name the
// file.
absl::StatusOr<std::vector<json::Value>> ReadManifests(const std::string& path);

// The same for each of `paths`, of which there must be one.
absl::StatusOr<std::vector<json::Value>> ReadManifests(
    const std::vector<std::string>& paths);

// As YAML, to standard output.
absl::Status PrintManifests(const std::vector<json::Value>& objects);

}  // namespace trimtab::cli
