// What of one object's metadata passes to the next.
#pragma once

#include <string_view>

#include "libs/engine/spec.h"

namespace trimtab::claims {

// Functions look for these, so they have Crossplane's names.
inline constexpr char kClaimNameLabel[] = "crossplane.io/claim-name";
inline constexpr char kClaimNamespaceLabel[] = "crossplane.io/claim-namespace";
inline constexpr char kCompositeLabel[] = "crossplane.io/composite";
inline constexpr char kResourceNameAnnotation[] =
    "crossplane.io/composition-resource-name";
inline constexpr char kExternalNameAnnotation[] = "crossplane.io/external-name";

// Whether the suite gives the key a meaning.
bool IsOurs(std::string_view key);

// Whether a claim keeps the key from its composite.
bool StaysOnTheClaim(std::string_view key);

// Copies the entries of `metadata.MAP`, less those that `skips`.
void CopyKeys(const json::Value& from, std::string_view map,
              bool (*skips)(std::string_view), json::Value& to);

// Its apiVersion, kind, name and, if it has one, namespace.
json::Value Reference(const json::Value& object);

// What such a reference names.
engine::ObjectId IdIn(const json::Value& reference);

}  // namespace trimtab::claims
