#pragma once

#include <string_view>

#include "libs/json/json.h"

namespace trimtab::engine {

// The condition of that type in the object's status, or null.
const json::Value& ConditionOf(const json::Value& object,
                               std::string_view type);

// Whether that condition is true, and of the object's generation if it names
// one.
bool Holds(const json::Value& object, std::string_view type);

// Whether a child that waits for this object may go ahead. A kind that is known
// by name is ready when it has rolled out, completed or been bound. Any other
// is ready at once if it has no status subresource, and otherwise once its
// Ready condition is true for its generation. Built-in kinds that report no
// such condition, such as Service, are ready at once.
bool IsReady(const json::Value& object, bool has_status);

}  // namespace trimtab::engine
