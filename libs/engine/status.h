// Decides what a parent's status and events become. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "libs/engine/desired.h"
#include "libs/engine/marks.h"

namespace trimtab::engine {

// Whether it can be the reason of a condition or an event.
bool IsReason(std::string_view text);

// RFC 3339, as Kubernetes writes it.
std::string Timestamp(absl::Time time);

// InfinitePast if it is no such text.
absl::Time TimeOf(std::string_view timestamp);

// What a reply says about status. Whatever is unset stays as it is.
struct StatusWish {
  // Fails with the problem InvalidReply.
  static absl::StatusOr<StatusWish> Of(const v1::ReconcileResponse& reply);

  std::optional<json::Object> fields;
  std::optional<std::vector<v1::Condition>> conditions;
};

// The status to apply, or nothing if the parent has it already. A `problem`
// decides the ready condition; otherwise the reconciler may.
std::optional<json::Object> PlanStatus(const Spec& spec, const Parent& parent,
                                       const StatusWish& wish,
                                       const absl::Status& problem,
                                       absl::Time now);

// Whether the ready condition is of the parent's current generation.
bool IsObserved(const Spec& spec, const json::Value& parent);

// Its name follows from its content, so that a repeat creates nothing.
json::Value MakeEvent(const Spec& spec, const Parent& parent,
                      const v1::Event& event, absl::Time now);

}  // namespace trimtab::engine
