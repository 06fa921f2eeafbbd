#pragma once

#include <set>
#include <vector>

#include "cli/session.h"
#include "libs/engine/marks.h"

namespace trimtab::cli {

// A controller that runs for an object: a Controller, or a definition.
struct Known {
  engine::Spec spec;
  json::Value object;
  std::string class_name = "default";
};

// What cannot be listed or read is told in `notes`.
std::vector<Known> KnownControllers(Session& session, json::Array& notes);

// The condition that says best how `parent` stands under `known`.
json::Object SummaryUnder(const Known& known, const json::Value& parent);

// Whether the controller reconciles `parent`, or still has a finalizer on it.
bool Concerns(const engine::Spec& spec, const engine::Parent& parent);

// The parent's children. What cannot be listed is added to `notes`.
std::vector<json::Value> ChildrenOf(Session& session, const engine::Spec& spec,
                                    const engine::Parent& parent,
                                    json::Array& notes);

// The kinds of child that a Controller may protect or, given null, that a
// Rollout does.
std::set<engine::Kind> ProtectableKinds(const json::Value& controller);

}  // namespace trimtab::cli
