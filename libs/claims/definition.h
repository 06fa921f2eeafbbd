#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "libs/engine/spec.h"

namespace trimtab::claims {

inline constexpr char kDefinitionKind[] = "CompositeResourceDefinition";
inline constexpr char kCompositionKind[] = "Composition";
// The engine's condition on claims and composites. Ready is about what they
// stand for.
inline constexpr char kSynced[] = "Synced";
// On the Secret that holds a composite's connection details.
inline constexpr char kConnectionLabel[] = "trimtab.io/connection";

// What the controllers of a CompositeResourceDefinition go by.
struct Definition {
  // Takes it as it comes; RenderCrds is what finds fault with one.
  static Definition Read(const json::Value& object);

  // Both lack an account.
  engine::Spec ClaimSpec() const;
  engine::Spec CompositeSpec() const;

  // The names of those two, which are in finalizers and labels.
  std::string ClaimController() const;
  std::string CompositeController() const;

  bool operator==(const Definition&) const = default;

  std::string name;
  engine::Kind composite;  // In the referenceable version.
  std::optional<engine::Kind> claim;
  size_t max_name_length = 63;
  std::set<std::string> connection_keys;  // Empty for all.
  std::string default_composition;
  std::string enforced_composition;
  engine::PruneLimits prune_limits;
};

// `stem`, cut to fit, and a digest of `identity`. It is a DNS label if `stem`
// starts as one, and the same in every release: objects are found by it.
std::string DerivedName(std::string_view stem, std::string_view identity,
                        size_t max_length = 63);

// Of a version in a definition's spec.
size_t MaxNameLength(const json::Value& version);

}  // namespace trimtab::claims
