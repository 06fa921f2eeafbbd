// A Build's Job: the builder's side of the contract in docs/builds.md. Pure.
#pragma once

#include <map>
#include <string>

#include "libs/engine/marks.h"

namespace trimtab::orchestrator::builds {

inline constexpr char kBuildLabel[] = "trimtab.io/build";
// On the Job: the image that it pushes.
inline constexpr char kOutputAnnotation[] = "trimtab.io/output";

absl::Status CheckProfile(const json::Value& profile);

std::string JobName(const engine::Parent& build);

// The Secrets that its pod gets, and whether it needs each.
std::map<std::string, bool> SecretsOf(const json::Value& job);

// Either image may be empty.
json::Value MakeJob(const engine::Parent& build, const json::Value& profile,
                    std::string_view base_image, std::string_view output_image);

}  // namespace trimtab::orchestrator::builds
