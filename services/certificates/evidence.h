// What each kind of consumer shows about the step that it has reached. Pure.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "libs/engine/spec.h"
#include "services/certificates/saga.h"

namespace trimtab::certificates {

// The condition of a Certificate that names workloads to restart.
inline constexpr char kRolledOutCondition[] = "RolledOut";

// What one process says that it has loaded. It is kept as a Lease, whose format
// outlives a release.
struct Acknowledgement {
  static Acknowledgement FromLease(const json::Value& lease);
  // Without its name and labels.
  json::Value ToLease() const;

  // No process is taken to have ended before it has had the whole `life` of its
  // Lease to reach a service that has been up since `up_since`.
  bool Lapsed(absl::Time up_since, absl::Time now) const;

  // One that has lapsed may only be cut off from us, and is unconfirmed until
  // this.
  bool Forgotten(absl::Time up_since, absl::Time now) const {
    return Lapsed(up_since, now - 4 * life);
  }

  std::string holder;
  uint64_t epoch = 0;
  std::string digest;
  std::string signer;
  bool holds = false;  // It may hold a rotation up.
  absl::Time renewed;
  absl::Duration life;
};

// Each adds to `evidence` what there is to say about one consumer.
void Weigh(const Acknowledgement& acknowledgement, const Signing& signing,
           Evidence& evidence);
void WeighCertificate(const json::Value& certificate,
                      absl::FunctionRef<bool()> has_secret,
                      const Signing& signing, Evidence& evidence);
void WeighBundle(const json::Value& config_map, const Signing& signing,
                 Evidence& evidence);
void WeighInjected(const json::Value& object, const Signing& signing,
                   Evidence& evidence);

}  // namespace trimtab::certificates
