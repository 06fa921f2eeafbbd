#include "services/orchestrator/jobs.h"

#include "libs/engine/readiness.h"

namespace trimtab::orchestrator {

bool HasEnded(const json::Value& job) {
  return engine::Holds(job, "Complete") || engine::Holds(job, "Failed");
}

void Mothball(const json::Value& job, Asker& asker,
              v1::ReconcileResponse& reply) {
  if (!HasEnded(job) || json::BoolAt(job, {"spec", "suspend"})) return;
  // Its spec is immutable, so it is patched as a related object and not
  // applied.
  const json::Value related = asker.One(engine::Kind::Of(job), NameOf(job));
  json::Value patch;
  json::Ensure(patch, {"spec", "suspend"}) = true;
  if (related.is_object())
    engine::AddPatch(*reply.mutable_patches(), related, patch);
}

}  // namespace trimtab::orchestrator
