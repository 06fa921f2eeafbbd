// JSON as protobuf's Struct, in which every number is a double.
#pragma once

#include "absl/status/statusor.h"
#include "google/protobuf/struct.pb.h"
#include "libs/json/json.h"

namespace trimtab::claims {

// Anything but an object leaves `to` empty.
void ToStruct(const json::Value& object, google::protobuf::Struct& to);

// Whole numbers become integers, and members are in order of name. A number
// that may be an integer that was rounded is an error, which names its field.
absl::StatusOr<json::Value> FromStruct(const google::protobuf::Struct& object);

}  // namespace trimtab::claims
