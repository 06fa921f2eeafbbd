#pragma once

#include <optional>
#include <string>

#include "libs/kube/names.h"
#include "services/certificates/fields.h"
#include "services/certificates/policy.h"

namespace trimtab::certificates {

// Where a user's implementation of hooks.proto is, and who it must be.
struct HookAddress {
  std::string address;
  kube::ServiceAccount account;
};

// A CertificateAuthority, checked. The CRD describes each field.
struct AuthoritySpec {
  static absl::StatusOr<AuthoritySpec> Read(const json::Value& authority,
                                            const Settings& settings);

  // Stands for what only a new CA could change.
  std::string Shape() const;
  std::string BundleName() const { return name + "-ca-bundle"; }

  std::string name;
  std::string backend;
  json::Value fields;  // The spec itself.

  pki::Profile profile;
  pki::KeySpec key;
  Lifetime life;
  absl::Duration issue_duration;

  absl::Duration overlap;
  absl::Duration settle;
  bool proceed_at_deadline = false;
  int reissues_per_second = 0;
  std::optional<HookAddress> check;

  Policy policy;
  std::optional<kube::LabelSelector> bundle_namespaces;
  std::optional<HookAddress> customizer;
  json::Value decoration;
};

// The Secret, in the suite's namespace, that holds the authority's key.
std::string SecretNameOf(const json::Value& authority);

}  // namespace trimtab::certificates
