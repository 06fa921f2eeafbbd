// What claims and composites would come to, worked out from files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libs/claims/pipeline.h"

namespace trimtab::claims {

// It stands in for a cluster.
struct Files {
  std::span<const json::Value> objects;
  std::span<const json::Value> observed;  // Taken as composed already.
  std::string default_namespace;
};

// For each claim or composite of `definition` among the objects: its composite,
// with the status that one pass would write, and then what that composes. Steps
// are told that it is a dry run.
absl::StatusOr<std::vector<json::Value>> Preview(const json::Value& definition,
                                                 const Files& files,
                                                 const Callees& callees);

}  // namespace trimtab::claims
