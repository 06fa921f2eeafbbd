#pragma once

#include <functional>
#include <memory>
#include <string>

#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator {

using Planner = std::function<absl::StatusOr<v1::ReconcileResponse>(
    const v1::ReconcileRequest&, const engine::Parent&, absl::Time now)>;

// The controller of a namespaced kind that names an account, has its children
// beside it, and needs no more than a pure function. It may read in any
// namespace that the account can. `probe_spec` is as for PolicyGate.
std::shared_ptr<BuiltIn> MakePlannedKind(const Context& context,
                                         engine::Spec spec,
                                         std::string probe_spec, Planner plan);

}  // namespace trimtab::orchestrator
