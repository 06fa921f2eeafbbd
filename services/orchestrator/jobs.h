// Jobs that must run once.
#pragma once

#include "services/orchestrator/asker.h"

namespace trimtab::orchestrator {

bool HasEnded(const json::Value& job);

// Suspends a child Job if it has ended. A restore drops its status, and it
// would run again. Its outcome must be stored by then, or by the same reply.
void Mothball(const json::Value& job, Asker& asker,
              v1::ReconcileResponse& reply);

}  // namespace trimtab::orchestrator
