// Decides whether a stored leaf still does. Pure.
#pragma once

#include <optional>
#include <string>

#include "services/certificates/certificate_spec.h"
#include "services/certificates/signing.h"

namespace trimtab::certificates {

struct Renewal {
  // Why it must be issued anew, such as "KeyMismatch"; empty to keep it.
  std::string reason;
  // If it could be read.
  std::optional<pki::Certificate> leaf;
};

// The first check that fails gives the reason.
Renewal PlanRenewal(const LeafSpec& wanted, const pki::KeyPair& stored,
                    const Signing& signing, bool forced, absl::Time now);

// Never, for a leaf that lasts as long as its signer: a new one would not last
// longer.
absl::Time RenewalTime(const LeafSpec& wanted, const pki::Certificate& leaf,
                       const Signing& signing);

}  // namespace trimtab::certificates
