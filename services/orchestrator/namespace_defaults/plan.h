// What one NamespaceDefaults wants in one namespace. Pure.
#pragma once

#include <memory>
#include <string>

#include "libs/engine/marks.h"
#include "libs/engine/reconciler.h"

namespace trimtab::orchestrator::namespace_defaults {

inline constexpr char kKind[] = "NamespaceDefaults";

// Of the controller whose parents are the namespaces.
std::string ControllerName(const std::string& defaults);
engine::Spec SpecFor(const engine::Parent& defaults);

// Its reconciler. Once `defaults` is being deleted, it selects no namespace.
absl::StatusOr<std::unique_ptr<engine::Reconciler>> MakePlanner(
    const engine::Parent& defaults);

// The need for the source of an entry of spec.pullSecrets.
v1::Need SourceOf(const json::Value& pull_secret);

// Only these are copied, so that a typo cannot spread another Secret.
bool IsPullSecret(const json::Value& secret);

}  // namespace trimtab::orchestrator::namespace_defaults
