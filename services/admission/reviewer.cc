#include "services/admission/reviewer.h"

#include <grpcpp/generic/generic_stub_callback.h>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "libs/serving/call.h"
#include "trimtab/admission/v1/handler.grpc.pb.h"

namespace trimtab::admission {
namespace {

class Remote : public Reviewer {
 public:
  explicit Remote(const serving::DialOptions& where)
      : address_(where.address),
        channel_(serving::Dial(where)),
        stub_(channel_) {}

  void Ask(const v1::ReviewRequest& request, absl::Time deadline,
           Done done) override {
    Try(request, deadline, std::move(done), true);
  }

  absl::Status Check() override {
    serving::CallContext context({.timeout = absl::Seconds(1)});
    const grpc::Slice nothing;
    const grpc::ByteBuffer request(&nothing, 1);
    grpc::ByteBuffer response;
    absl::Status status;
    absl::Notification over;
    // It need not be implemented: any answer shows that the handler is there.
    grpc::GenericStubCallback(channel_).UnaryCall(
        context.get(), "/grpc.health.v1.Health/Check", {}, &request, &response,
        [&](const grpc::Status& result) {
          status = Describe(result);
          over.Notify();
        });
    over.WaitForNotification();
    return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)
               ? status
               : absl::OkStatus();
  }

 private:
  struct Call {
    grpc::ClientContext context;
    v1::ReviewResponse response;
    Done done;
  };

  absl::Status Describe(const grpc::Status& result) const {
    absl::Status status = serving::FromGrpc(result);
    if (absl::IsDeadlineExceeded(status))
      return absl::DeadlineExceededError("its handler did not answer in time");
    if (!absl::IsUnavailable(status)) return status;
    return absl::UnavailableError(absl::StrCat(
        "cannot reach its handler at ", address_, ": ", status.message()));
  }

  // A call can be lost on a connection that a handler is just closing. gRPC
  // cancels those that it has received and not yet begun.
  void Try(const v1::ReviewRequest& request, absl::Time deadline, Done done,
           bool first) {
    auto* call = new Call{.done = std::move(done)};
    call->context.set_deadline(absl::ToChronoTime(deadline));
    stub_.async()->Review(
        &call->context, &request, &call->response,
        [=, this, &request](const grpc::Status& result) {
          const std::unique_ptr<Call> owner(call);
          if (result.ok()) {
            std::move(call->done)(std::move(call->response));
          } else if (first &&
                     (result.error_code() == grpc::StatusCode::UNAVAILABLE ||
                      result.error_code() == grpc::StatusCode::CANCELLED)) {
            Try(request, deadline, std::move(call->done), false);
          } else {
            std::move(call->done)(Describe(result));
          }
        });
  }

  const std::string address_;
  const std::shared_ptr<grpc::Channel> channel_;
  v1::Handler::Stub stub_;
};

}  // namespace

std::unique_ptr<Reviewer> RemoteReviewer(const serving::DialOptions& where) {
  return std::make_unique<Remote>(where);
}

}  // namespace trimtab::admission
