// The objects that the benchmarks cache.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "benchmarks/lab.h"

namespace trimtab::bench {

inline constexpr char kNamespace[] = "bench";
inline constexpr int kApps = 200;

api::Kind PodKind();
// A custom resource with a pod's spec.
api::Kind WorkloadKind();

// Creates seeded objects of either kind, "pod-0" and so on, labelled app=app-N.
// The shape "web" is replicas of 200 differing applications. In "batch", every
// object has commands, settings and annotations of its own.
absl::Status CreateWorkloads(Lab& lab, const api::Kind& kind,
                             const std::string& shape, int count);

// Installs the benchmarks' CRDs and namespace, and the account bench/default
// with every right.
absl::Status InstallWorkloadKinds(Lab& lab);

}  // namespace trimtab::bench
