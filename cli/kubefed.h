// Converts KubeFed's objects to Trimtab's. Pure.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"
#include "libs/kube/names.h"

namespace trimtab::cli {

struct ImportOptions {
  std::string ns = "default";  // For federated objects that name none.
  std::string suite_namespace = "trimtab-system";
  std::string service_account = "deployer";
  kube::ServiceAccount cluster_account = {"default", "deployer"};
  std::string hub_name = "hub";
  // KubeFed served one namespace, and so needed no FederatedNamespace.
  bool namespace_scoped = false;
};

struct Imported {
  std::vector<json::Value>
      objects;                     // In an order in which they can be applied.
  std::vector<std::string> notes;  // What a person must know or do.
};

// An error names the object. It quotes no value.
absl::StatusOr<Imported> ImportKubeFed(const std::vector<json::Value>& objects,
                                       const ImportOptions& options);

}  // namespace trimtab::cli
