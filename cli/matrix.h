// The members, and which revision of each Propagation they have.
#pragma once

#include <string>

#include "cli/session.h"

namespace trimtab::cli {

absl::StatusOr<json::Array> GatherMembers(Session& session);
std::string MembersText(const json::Array& members);

// What it cannot read, and what an administrator should know, goes to `notes`.
json::Value GatherMatrix(Session& session, json::Array& notes);
// Empty if federation is not in use.
std::string MatrixText(const json::Value& matrix);

}  // namespace trimtab::cli
