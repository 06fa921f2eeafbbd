#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libs/pki/issue.h"
#include "services/certificates/fields.h"

namespace trimtab::certificates {

// What an authority signs with and has everyone trust, at one step of its life.
struct Signing {
  struct Leaf {
    pki::KeyPair pair;
    pki::Certificate certificate;
  };

  Signing(pki::Holder signer, std::vector<pki::Certificate> roots,
          uint64_t epoch, std::string lineage);

  // From a user's kubernetes.io/tls Secret. An error names the fault.
  static absl::StatusOr<Signing> FromOwnSecret(const Data& data,
                                               absl::Time now);

  // The refusal AuthorityExpired.
  absl::Status CheckValid(absl::Time now) const;

  // A new key and a leaf, followed by the intermediates. It is verified first.
  absl::StatusOr<Leaf> Issue(const pki::Profile& profile, pki::KeySpec key,
                             absl::Duration life, absl::Time now) const;

  pki::Holder signer;
  std::vector<pki::Certificate> roots;
  // Between a leaf and a root, from the signer on.
  std::vector<pki::Certificate> intermediates;
  absl::Time not_after;  // The earliest of the signer and the intermediates.

  // As in the Bundle of certificates.proto.
  uint64_t epoch;
  std::string trust;
  std::string digest;
  std::string signer_id;
  std::string lineage;
  std::string chain;  // The intermediates, as PEM.
};

}  // namespace trimtab::certificates
