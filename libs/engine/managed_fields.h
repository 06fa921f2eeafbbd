// Reads metadata.managedFields, where server-side apply notes who owns what.
// "Fields" here is one entry's `fieldsV1` tree.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libs/json/json.h"

namespace trimtab::engine {

// What `manager` has applied to `subresource` ("" for the object), or null.
const json::Value* AppliedFields(const json::Value& object,
                                 std::string_view manager,
                                 std::string_view subresource);

// Whether `manager` still owns every field of `applied`, and lists are still in
// its order. Whoever changes or removes a field takes it from its owner, so
// this shows drift without comparing values, which the API server may have
// rewritten.
bool StillOwns(const json::Value& applied, const json::Value& live,
               std::string_view manager);

// The part of `value` that `fields` covers.
json::Value Extract(const json::Value& value, const json::Value& fields);

// If something that did not use apply shares fields with `manager`, the
// managedFields in which it no longer does. That happens to an adopted or a
// restored object, and would keep those fields when `manager` drops them.
std::optional<json::Array> Unshare(const json::Value& live,
                                   std::string_view manager);

// Who else last wrote to the object, other than to its status.
std::string LastOtherManager(const json::Value& live, std::string_view manager);

}  // namespace trimtab::engine
