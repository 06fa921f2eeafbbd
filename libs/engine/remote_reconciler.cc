#include "libs/engine/remote_reconciler.h"

#include "absl/strings/str_cat.h"
#include "libs/serving/call.h"
#include "trimtab/orchestrator/v1/reconciler.grpc.pb.h"

namespace trimtab::engine {
namespace {

using Stub = v1::Reconciler::Stub;

class Remote : public Reconciler {
 public:
  Remote(const serving::DialOptions& where, absl::Duration timeout)
      : address_(where.address),
        timeout_(timeout),
        stub_(serving::Dial(where)) {}

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    return Call(&Stub::Reconcile, request, stop);
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    return Call(&Stub::Finalize, request, stop);
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(serving::Method<Stub, Request, Response> method,
                                const Request& request,
                                const std::stop_token& stop) {
    auto reply = serving::Call(stub_, method, request,
                               {.timeout = timeout_, .stop = stop});
    const absl::Status& status = reply.status();
    if (absl::IsDeadlineExceeded(status)) {
      return absl::DeadlineExceededError(
          absl::StrCat("the reconciler did not answer within ",
                       absl::FormatDuration(timeout_)));
    }
    if (absl::IsUnavailable(status)) {
      return absl::UnavailableError(absl::StrCat(
          "cannot reach the reconciler at ", address_, ": ", status.message()));
    }
    return reply;
  }

  const std::string address_;
  const absl::Duration timeout_;
  Stub stub_;
};

}  // namespace

std::unique_ptr<Reconciler> RemoteReconciler(const serving::DialOptions& where,
                                             absl::Duration timeout) {
  return std::make_unique<Remote>(where, timeout);
}

}  // namespace trimtab::engine
