// Makes an object, as someone wrote or exported it, fit to be applied.
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "libs/json/json.h"

namespace trimtab::engine {

// The UID, the versions, the times and the like.
void DropServerMetadata(json::Value& object);

// Moves a Secret's stringData into its data. Whoever applies stringData owns no
// part of data, and would not see it drift.
absl::Status EncodeStringData(json::Value& object);

// A Secret's data, decoded.
std::map<std::string, std::string> SecretData(const json::Value& secret);

}  // namespace trimtab::engine
