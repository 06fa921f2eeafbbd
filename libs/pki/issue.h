#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace trimtab::pki {

struct KeyPair {
  std::string certificate_pem;
  std::string key_pem;
};

struct Subject {
  std::string common_name;
  std::string organization;  // Optional.
  std::vector<std::string> dns_names;
  std::vector<std::string> ip_addresses;
  std::vector<std::string> uris;
  absl::Duration life = absl::Hours(24 * 365);
};

// Both make a new P-256 key. A leaf serves for TLS servers and clients.
absl::StatusOr<KeyPair> MakeAuthority(const Subject& subject);
absl::StatusOr<KeyPair> MakeLeaf(const Subject& subject,
                                 const KeyPair& authority);

}  // namespace trimtab::pki
