#pragma once

#include <string>
#include <vector>

#include "libs/engine/spec.h"
#include "services/certificates/fields.h"

namespace trimtab::certificates {

// What one leaf should be.
struct LeafSpec {
  pki::Profile profile;
  pki::KeySpec key;
  Lifetime life;
};

struct Workload {
  engine::Kind kind;
  std::string name;
};

// The parts of a Certificate's spec that no customizer changes.
struct Placement {
  static Placement Read(const json::Value& spec);

  std::string authority;
  std::string secret_name;
  std::string account;
  std::string stateful_set;  // If set, each of its pods gets a leaf too.
  std::vector<Workload> restart;
};

// The other parts, checked. The CRD describes each field.
struct CertificateSpec {
  static absl::StatusOr<CertificateSpec> Read(const json::Value& spec,
                                              const Settings& settings);

  json::Value fields;  // The spec itself.
  LeafSpec leaf;
  json::Value decoration;
};

// Applies a customizer's merge patch to `spec`.
absl::Status Customize(json::Value& spec, std::string_view patch);

// What the names of a StatefulSet's pods depend on, as status.perPod has it.
json::Value PodsOf(const json::Value& stateful_set);

// The leaves of those pods, by pod: `base`, with each pod's own names.
absl::StatusOr<std::map<std::string, LeafSpec>> PodLeaves(
    const LeafSpec& base, const std::string& ns, const json::Value& pods,
    const Settings& settings);

}  // namespace trimtab::certificates
