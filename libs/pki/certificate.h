#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/pki/key.h"
#include "libs/pki/profile.h"

namespace trimtab::pki {

// An X.509 certificate. Immutable, and cheap to copy.
class Certificate {
 public:
  // Every certificate in the text, which must hold one at least.
  static absl::StatusOr<std::vector<Certificate>> ParseAll(
      std::string_view pem);
  // The first.
  static absl::StatusOr<Certificate> Parse(std::string_view pem);

  std::string Pem() const;
  // The SHA-256, in hexadecimal.
  std::string Fingerprint() const;
  Profile profile() const;
  Validity validity() const;
  KeySpec key_spec() const;

  bool IsAuthority() const;
  bool IsFor(const Key& key) const;
  bool IsSignedBy(const Certificate& authority) const;

  X509* get() const { return certificate_.get(); }

 private:
  explicit Certificate(X509* certificate);

  std::shared_ptr<X509> certificate_;
};

// Whether `chain`, a leaf and its intermediates, leads to one of `trust` and is
// valid at `now`. An error names the fault.
absl::Status Verify(std::span<const Certificate> chain,
                    std::span<const Certificate> trust, absl::Time now);

}  // namespace trimtab::pki
