// All that a self-managed authority is. It lives in one Secret, which changes
// by compare-and-swap. The format outlives a release: change it only with a
// migration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "services/certificates/signing.h"

namespace trimtab::certificates {

// What is trusted, and what signs, on the way from `previous` to `current`.
enum class Phase {
  kStable,      // Current; current.
  kDistribute,  // Both; previous.
  kRotate,      // Both; current.
  kConverge,    // Current; current. The previous key is kept for a rollback.
};

std::string_view NameOf(Phase phase);

struct CaState {
  // An error never quotes a key. Unimplemented if a later release wrote it.
  static absl::StatusOr<CaState> Decode(const Data& data);
  Data Encode() const;

  Signing signing() const;

  pki::Holder current;
  std::optional<pki::Holder> previous;  // Set in every phase but kStable.
  Phase phase = Phase::kStable;
  uint64_t epoch = 1;
  std::string lineage;
  std::string reason;  // Why `current` was made, or returned to.

  // Of this phase: when it began, when nothing lagged for the first time, and
  // when there was nothing more to wait for either.
  absl::Time since;
  absl::Time published_at = absl::InfiniteFuture();
  absl::Time confirmed_at = absl::InfiniteFuture();

  Tokens honoured;
  // Their earlier values, newest first, which a revert in git may bring back.
  std::vector<std::string> earlier;
  std::vector<std::string> cuts;  // The last values of spec.emergencyCut.

  // What a rollback has turned down: renewal until then, and that Shape.
  absl::Time quiet_until = absl::InfinitePast();
  std::string declined;
};

}  // namespace trimtab::certificates
