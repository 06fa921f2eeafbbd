#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "libs/cluster/cluster.h"

namespace trimtab::engine {

// The chart's roles let a service create an object of this name and no other.
inline constexpr char kPolicyProbe[] = "trimtab-policy-probe";

// Succeeds if the API server refuses, in a dry run, an object of one of
// Trimtab's kinds whose `spec`, as JSON, names an account that we may not
// impersonate. Without that, whoever can create one could act as any account.
absl::Status CheckImpersonationPolicy(cluster::Cluster& cluster,
                                      const std::string& kind,
                                      const std::string& ns,
                                      std::string_view spec,
                                      const std::stop_token& stop);

}  // namespace trimtab::engine
