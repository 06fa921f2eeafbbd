#pragma once

#include <functional>
#include <memory>
#include <string>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator {

// The controller `name` of a kind that only configures others: its Ready
// condition says whether `check` passes. `owner` is the built-in controller
// whose account it uses.
std::shared_ptr<BuiltIn> MakeCheckedKind(
    const Context& context, std::string_view owner, std::string_view name,
    std::string kind, std::function<absl::Status(const json::Value&)> check);

}  // namespace trimtab::orchestrator
