// Edits of a pod template that a user has written.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "libs/json/json.h"

namespace trimtab::orchestrator {

// Only what the edits below rely on. The API server checks the rest.
absl::Status CheckPodTemplate(const json::Value& pod);

// The init containers, and then the others.
std::vector<json::Value*> ContainersOf(json::Value& pod);

// Adds to the list at `path`, which is made if need be.
void Append(json::Value& root, json::Path path, json::Value element);

// If the container has a variable of that name, `replace` says which wins.
// Added ones go first, so that its own can refer to them.
void AddEnvironment(json::Value& container, const json::Array& variables,
                    bool replace);

// Adds a volume with the members `source`, and mounts it read-only in every
// container.
void Mount(json::Value& pod, std::string_view name, std::string_view path,
           json::Object source);

}  // namespace trimtab::orchestrator
