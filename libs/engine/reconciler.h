#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "libs/engine/desired.h"

namespace trimtab::engine {

// The public Reconciler API, in process; reconciler.proto says what it means.
// Called from several threads. A call should end soon after `stop`.
class Reconciler {
 public:
  virtual ~Reconciler() = default;

  virtual absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token& stop) = 0;
  // By default there is nothing to clean up.
  virtual absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest&, const std::stop_token&) {
    v1::FinalizeResponse reply;
    reply.set_done(true);
    return reply;
  }

  virtual absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest&, const std::stop_token&) {
    return v1::DelegateResponse();
  }
};

}  // namespace trimtab::engine
