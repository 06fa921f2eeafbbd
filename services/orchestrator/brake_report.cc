#include "services/orchestrator/brake_report.h"

#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"

namespace trimtab::orchestrator {

void ReportBrake(v1::ReconcileResponse& reply) {
  engine::AddCondition(reply, kBrakeCondition, true, "TooManyDeletions",
                       kBraked);
}

bool WasBraked(const engine::Parent& object) {
  return engine::Holds(object.object(), kBrakeCondition);
}

}  // namespace trimtab::orchestrator
