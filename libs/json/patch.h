// RFC 6902 patches, and the RFC 6901 pointers in them, on a tree.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "libs/json/json.h"

namespace trimtab::json {

// Null if nothing is there, or if it is no pointer.
const Value* Resolve(const Value& root, std::string_view pointer);

// Applies the operations in order. They may not replace the whole document,
// nest it deeper than kMaxDepth, or copy and move more than 4 MiB. After an
// error, which quotes no value, `target` is half patched.
absl::Status ApplyPatch(Value& target, const Array& operations);

}  // namespace trimtab::json
