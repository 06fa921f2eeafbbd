#pragma once

#include <mutex>

#include "libs/serving/rate_limits.h"
#include "services/certificates/backend.h"

namespace trimtab::certificates {

// On a leaf's Secret. They outlive a release.
inline constexpr char kEpochAnnotation[] = "trimtab.io/epoch";
inline constexpr char kRevisionAnnotation[] = "trimtab.io/revision";
inline constexpr char kReasonAnnotation[] = "trimtab.io/reason";
inline constexpr char kHonouredAnnotation[] = "trimtab.io/honoured";

// The authority's epoch that a leaf's Secret was written for.
uint64_t EpochOf(const json::Value& secret);

// A backend whose key is in the keyring, and which so signs leaves itself.
class Issuer : public Backend {
 public:
  explicit Issuer(const Context& context);

  absl::Status Provide(CertificatePass& pass) final;

 protected:
  const Context& context_;

 private:
  prometheus::Family<prometheus::Counter>& issued_;
  serving::RateLimits pace_;
  std::mutex slow_;
};

}  // namespace trimtab::certificates
