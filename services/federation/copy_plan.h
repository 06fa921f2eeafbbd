// Decides what to do about one copy on one member. Pure.
#pragma once

#include <span>
#include <string>

#include "libs/engine/plan.h"
#include "services/federation/propagation.h"
#include "trimtab/federation/v1/versions.pb.h"

namespace trimtab::federation {

// The name of the Spec with which copies are written. It gives the field
// manager.
inline constexpr char kWriterName[] = "federation";

// On a resource: the type of the condition that tells when it is ready, or
// "none".
inline constexpr char kReadyConditionAnnotation[] =
    "trimtab.io/ready-condition";

// What is known of a copy besides what it holds.
struct Trust {
  // It had this UID when it was last ours, whatever has become of its labels.
  std::string uid;
  // The version record says that it is as we left it.
  bool recorded = false;
  // It is the very result of our own apply, which a webhook may have changed.
  bool just_applied = false;
};

// `live` is the object of that name, whoever owns it; null if there is none.
// For kUpdate, the step's `patch` is the whole object to apply.
engine::Step PlanCopy(const Owner& owner, bool adopt, const Copy& copy,
                      const json::Value& live, const Trust& trust);

// A Namespace or a CRD: others cannot be made without it, and go with it.
bool IsFoundation(const engine::ObjectId& id);
// Whether `other` may go with `foundation`.
bool Carries(const engine::ObjectId& foundation, const engine::ObjectId& other);

// The merge patch after which a copy is nobody's.
json::Value ReleasePatch();

// Empty if it is ready.
std::string WhyNotReady(const json::Value& live, bool has_status);

// The version record's entry for these objects. Several are summed up in
// digests.
v1::ClusterVersion VersionOf(const std::string& member,
                             std::span<const json::Value> live);

}  // namespace trimtab::federation
