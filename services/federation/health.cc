#include "services/federation/health.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libs/cluster/membership.h"
#include "libs/engine/readiness.h"

namespace trimtab::federation {
namespace {

using Probe = gateway::v1::ProbeResponse;

std::string WithoutDigits(std::string text) {
  std::erase_if(text, absl::ascii_isdigit);
  return text;
}

}  // namespace

Health JudgeHealth(const json::Value& member_cluster, const Probe& probe,
                   int failures, const Members& joined) {
  const Member self = Member::Of(member_cluster);
  if (probe.health() == Probe::HEALTH_READY) {
    // Under two names, a move from one to the other would delete the only copy.
    for (const auto& [name, other] : joined) {
      if (name != self.name && other.cluster_id == probe.cluster_id() &&
          other.hub == self.hub && other.ready &&
          (!self.ready || name < self.name)) {
        return {false, "Duplicate",
                absl::StrCat("This cluster is already joined as ", name, ".")};
      }
    }
    return {true, "Healthy",
            absl::StrCat("It answers its probes. The Lease ",
                         cluster::kContactLeasePrefix, self.name,
                         " has the last contact.")};
  }
  const json::Value& condition = engine::ConditionOf(member_cluster, "Ready");
  Health before{self.ready, std::string(json::StringAt(condition, {"reason"})),
                std::string(json::StringAt(condition, {"message"}))};
  const bool same_spec =
      json::IntAt(condition, {"observedGeneration"}) ==
      json::IntAt(member_cluster, {"metadata", "generation"});
  // Timings in a message must not cause a write at every probe.
  if (same_spec && (self.ready ? failures < kFailureThreshold
                               : WithoutDigits(before.message) ==
                                     WithoutDigits(probe.message()))) {
    return before;
  }
  return {false,
          probe.health() == Probe::HEALTH_MISCONFIGURED ? "Misconfigured"
                                                        : "Unreachable",
          probe.message()};
}

}  // namespace trimtab::federation
