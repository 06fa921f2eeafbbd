// Version records: their merge rules, and the objects that store them. Pure.
// The stored format outlives a release: change it only with a migration.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "libs/engine/spec.h"
#include "trimtab/federation/v1/versions.pb.h"

namespace trimtab::federation {

// Holds KindLabel of the versioned object.
inline constexpr char kVersionsOfLabel[] = "trimtab.io/versions-of";

std::string KindLabel(const engine::Kind& versioned);
engine::Kind RecordKind(bool cluster_scoped);
// Valid and bounded for any object, and different for any two in one namespace.
engine::ObjectId RecordId(const v1::Object& object);

// InvalidArgument names the field.
absl::Status Check(const v1::Object& object);
absl::Status Check(const v1::UpdateRequest& request);

// Null, and an object that a restore has emptied, give a record with no
// versions.
v1::Record ReadRecord(const json::Value& stored);
json::Value WriteRecord(const v1::Record& record);

// Whether `record` is not that of an earlier object of the same name.
bool IsOf(const v1::Record& record, const v1::Object& object);

// Whether its versions hold for what a GetRequest or an UpdateRequest
// describes.
bool Applies(const v1::Record& record, const auto& request) {
  return IsOf(record, request.object()) &&
         record.template_hash() == request.template_hash() &&
         record.override_hash() == request.override_hash();
}

v1::Record Merge(const v1::Record& stored, const v1::UpdateRequest& request);

}  // namespace trimtab::federation
