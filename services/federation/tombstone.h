#pragma once

#include <string>

#include "services/federation/propagation.h"

namespace trimtab::federation {

// The recorded intent to remove copies from a member that was not waited for.
// It is a ConfigMap in the suite's namespace, where it outlasts the Propagation
// and its namespace, and where no tenant can forge one. Pure. The format
// outlives a release.
struct Tombstone {
  static Tombstone Of(const json::Value& config_map);

  // Its name follows from its content.
  json::Value ToConfigMap(const std::string& suite_namespace) const;

  std::string member;
  Owner owner;
  kube::ServiceAccount account;
  Objects objects;
};

}  // namespace trimtab::federation
