#pragma once

#include <vector>

#include "cli/session.h"
#include "libs/engine/marks.h"

namespace trimtab::cli {

// Whether the controller reconciles `parent`, or still has a finalizer on it.
bool Concerns(const engine::Spec& spec, const engine::Parent& parent);

// The parent's children. What cannot be listed is added to `notes`.
std::vector<json::Value> ChildrenOf(Session& session, const engine::Spec& spec,
                                    const engine::Parent& parent,
                                    json::Array& notes);

}  // namespace trimtab::cli
