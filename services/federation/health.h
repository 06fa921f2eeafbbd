// Decides what a MemberCluster's status says after a probe. Pure.
#pragma once

#include <string>

#include "services/federation/member.h"
#include "trimtab/gateway/v1/gateway.pb.h"

namespace trimtab::federation {

// Probes in a row that must fail before a member that was ready is not.
inline constexpr int kFailureThreshold = 3;

struct Health {
  bool ready = false;
  std::string reason;
  std::string message;
};

// `failures` counts this probe too, if it failed.
Health JudgeHealth(const json::Value& member_cluster,
                   const gateway::v1::ProbeResponse& probe, int failures,
                   const Members& joined);

}  // namespace trimtab::federation
