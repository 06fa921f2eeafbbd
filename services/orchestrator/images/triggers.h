// The annotation image.openshift.io/triggers. Pure.
#pragma once

#include <map>
#include <string>

#include "libs/engine/spec.h"

namespace trimtab::orchestrator::images {

inline constexpr char kTriggersAnnotation[] = "image.openshift.io/triggers";

// The merge patch that gives `workload` the newest images, by tag, of `stream`;
// null if it has them. It fails only if a bad trigger may be meant for this
// stream.
absl::StatusOr<json::Value> PlanTriggers(
    const json::Value& workload, const engine::ObjectId& stream,
    const std::map<std::string, std::string>& newest);

}  // namespace trimtab::orchestrator::images
