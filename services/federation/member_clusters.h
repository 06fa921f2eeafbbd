#pragma once

#include "services/federation/roster.h"
#include "services/federation/sweep.h"

namespace trimtab::federation {

struct MemberPeriods {
  absl::Duration probe = absl::Seconds(5);
  absl::Duration survey = absl::Minutes(10);
};

// The controller of MemberClusters. It runs in the host, which must be cleared
// before any of the parts goes.
void StartMemberController(const SweepParts& parts, const Roster& roster,
                           MemberPeriods periods);

}  // namespace trimtab::federation
