// Decides the steps of a self-managed authority's life. Pure, but for the keys
// that it makes.
//
// The invariant: every leaf that a live peer may present was signed by a CA
// that every live verifier has loaded. In each Phase, every signer that a peer
// of this phase or the one before may use is trusted by peers of both. So it
// holds as long as no gate opens before everyone has reached the phase. A
// rollback swaps the two CAs and mirrors the phase, which keeps that true.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "services/certificates/authority_spec.h"
#include "services/certificates/ca_state.h"

namespace trimtab::certificates {

// What an administrator has asked for.
struct Requests {
  static Requests Read(const json::Value& authority, const Settings& settings);

  Tokens rotate;
  Tokens roll_back;
  std::string cut;
  uint64_t skip_gate = 0;  // An epoch.
};

// Who has not reached the current phase, each as a line for the status.
struct Evidence {
  // Known not to have. They hold the gate.
  std::vector<std::string> laggards;
  // May not have. They are given the overlap.
  std::vector<std::string> unconfirmed;
};

// A new CA that trusts nothing before it. It honours all of `requests`.
absl::StatusOr<CaState> Found(const AuthoritySpec& spec,
                              const Requests& requests, uint64_t epoch,
                              std::string reason, absl::Time now);

// The step that needs no evidence, if there is one: a cut, an expiry, a
// rollback, or the start of a rotation.
absl::StatusOr<std::optional<CaState>> PlanRequests(const AuthoritySpec& spec,
                                                    const CaState& state,
                                                    const Requests& requests,
                                                    absl::Time now);

// When a stable authority starts to rotate by itself.
absl::Time RenewalTime(const AuthoritySpec& spec, const CaState& state);
// When a rotating one stops waiting for laggards.
absl::Time Deadline(const AuthoritySpec& spec, const CaState& state);

struct Gate {
  std::optional<CaState> next;
  // If nothing lags: when the wait is over.
  absl::Time opens_at = absl::InfiniteFuture();
};

// For a state that is not stable. To be acted on, the evidence must have been
// read after `state` was stored.
Gate PlanGate(const AuthoritySpec& spec, const CaState& state,
              const Requests& requests, const Evidence& evidence,
              absl::Time now);

}  // namespace trimtab::certificates
