#include "libs/claims/stalled.h"

#include "libs/claims/definition.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"

namespace trimtab::claims {

void Stall(const json::Value& object, std::string_view reason,
           std::string_view message, v1::ReconcileResponse& reply) {
  engine::AddCondition(reply, kSynced, false, reason, message);
  if (engine::Holds(object, "Ready")) {
    engine::CopyCondition(reply, engine::ConditionOf(object, "Ready"));
  } else {
    engine::AddCondition(reply, "Ready", false, reason, message);
  }
}

}  // namespace trimtab::claims
