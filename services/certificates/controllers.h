// The service's controllers: for each, a spec and a reconciler.
#pragma once

#include <memory>
#include <utility>

#include "services/certificates/backend.h"

namespace trimtab::certificates {

using Blueprint = std::pair<engine::Spec, std::shared_ptr<engine::Reconciler>>;

// For the suite's `own` authority, or for all the others.
Blueprint Authorities(const Context& context, Backends backends, bool own);
Blueprint Certificates(const Context& context, Backends backends);
// Publishes trust to ConfigMaps. Its parents are Namespaces, so that trouble in
// one of them stays there.
Blueprint Bundles(const Context& context);
// Puts trust into the caBundle of objects that ask for it.
Blueprint Injections(const Context& context);

// `reply` if `outcome` is OK. After a Refusal, one that says so and changes
// nothing, but keeps the needs and the timer.
absl::StatusOr<ReconcileResponse> Conclude(ReconcileResponse reply,
                                           const absl::Status& outcome);

}  // namespace trimtab::certificates
