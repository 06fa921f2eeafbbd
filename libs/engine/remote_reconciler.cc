#include "libs/engine/remote_reconciler.h"

#include "absl/strings/str_cat.h"
#include "libs/serving/call.h"
#include "trimtab/orchestrator/v1/reconciler.grpc.pb.h"

namespace trimtab::engine {
namespace {

using Stub = v1::Reconciler::Stub;

class Remote : public Reconciler {
 public:
  Remote(const std::shared_ptr<grpc::Channel>& channel, std::string address,
         absl::Duration timeout)
      : address_(std::move(address)), timeout_(timeout), stub_(channel) {}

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

  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request,
      const std::stop_token& stop) override {
    return Call(&Stub::Delegate, request, stop);
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(serving::Method<Stub, Request, Response> method,
                                const Request& request,
                                const std::stop_token& stop) {
    auto reply = serving::Call(stub_, method, request,
                               {.timeout = timeout_, .stop = stop});
    if (reply.ok()) return reply;
    return CallError(reply.status(), "reconciler", address_, timeout_);
  }

  const std::string address_;
  const absl::Duration timeout_;
  Stub stub_;
};

}  // namespace

absl::Status CallError(const absl::Status& error, std::string_view callee,
                       std::string_view address, absl::Duration timeout) {
  if (absl::IsDeadlineExceeded(error)) {
    return absl::DeadlineExceededError(
        absl::StrCat("the ", callee, " did not answer within ",
                     absl::FormatDuration(timeout)));
  }
  if (!absl::IsUnavailable(error)) return error;
  return absl::UnavailableError(absl::StrCat(
      "cannot reach the ", callee, " at ", address, ": ", error.message()));
}

std::unique_ptr<Reconciler> RemoteReconciler(
    const std::shared_ptr<grpc::Channel>& channel, std::string address,
    absl::Duration timeout) {
  return std::make_unique<Remote>(channel, std::move(address), timeout);
}

}  // namespace trimtab::engine
