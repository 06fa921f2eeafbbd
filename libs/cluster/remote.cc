#include "libs/cluster/remote.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/os/wait.h"
#include "libs/serving/call.h"
#include "trimtab/gateway/v1/gateway.grpc.pb.h"

namespace trimtab::cluster {
namespace {

using Stub = api::Gateway::Stub;

// Longer than the gateway waits for the API server, so that its answer arrives.
constexpr absl::Duration kTimeout = absl::Seconds(70);

class RemoteCluster : public Cluster {
 public:
  RemoteCluster(const std::shared_ptr<grpc::Channel>& channel,
                serving::TokenSource token)
      : stub_(channel), token_(std::move(token)) {}

  absl::Status Watch(const api::WatchRequest& request,
                     const std::stop_token& stop,
                     WatchHandler handle) override {
    api::WatchRequest next = request;
    for (int failures = 1;; ++failures) {
      const absl::Status status = Stream(next, stop, [&](auto& message) {
        failures = 1;
        if (message.resume_token().empty()) {
          message.set_resume_token(next.resume_token());
        }
        next.set_resume_token(message.resume_token());
        handle(message);
      });
      if (IsFinal(status)) return status;
      if (stop.stop_requested()) break;
      api::WatchResponse message = StateMessage(
          {status.ok() ? absl::StatusCode::kUnavailable : status.code(),
           absl::StrCat("gateway: ", status.message())});
      message.set_resume_token(next.resume_token());
      handle(message);
      if (!os::Sleep(stop, os::Backoff(failures, absl::Milliseconds(50),
                                       absl::Seconds(2)))) {
        break;
      }
    }
    return absl::CancelledError("the watch was stopped");
  }

  absl::StatusOr<api::GetResponse> Get(const api::GetRequest& request,
                                       const std::stop_token& stop) override {
    return Call(&Stub::Get, request, stop);
  }
  absl::StatusOr<api::ListResponse> List(const api::ListRequest& request,
                                         const std::stop_token& stop) override {
    return Call(&Stub::List, request, stop);
  }
  absl::StatusOr<api::WriteResponse> Write(
      const api::WriteRequest& request, const std::stop_token& stop) override {
    return Call(&Stub::Write, request, stop);
  }
  absl::StatusOr<api::DescribeResponse> Describe(
      const api::DescribeRequest& request,
      const std::stop_token& stop) override {
    return Call(&Stub::Describe, request, stop);
  }
  absl::StatusOr<api::AbandonResponse> Abandon(
      const api::AbandonRequest& request,
      const std::stop_token& stop) override {
    return Call(&Stub::Abandon, request, stop);
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(serving::Method<Stub, Request, Response> method,
                                const Request& request,
                                const std::stop_token& stop) {
    ABSL_ASSIGN_OR_RETURN(std::string token, token_());
    return serving::Call(
        stub_, method, request,
        {.token = std::move(token), .timeout = kTimeout, .stop = stop});
  }

  absl::Status Stream(const api::WatchRequest& request,
                      const std::stop_token& stop, WatchHandler handle) {
    ABSL_ASSIGN_OR_RETURN(std::string token, token_());
    serving::CallContext context({.token = std::move(token),
                                  .timeout = absl::InfiniteDuration(),
                                  .stop = stop});
    const auto reader = stub_.Watch(context.get(), request);
    for (api::WatchResponse message; reader->Read(&message);) handle(message);
    return serving::FromGrpc(reader->Finish());
  }

  Stub stub_;
  const serving::TokenSource token_;
};

}  // namespace

std::unique_ptr<Cluster> ThroughGateway(
    const std::shared_ptr<grpc::Channel>& channel, serving::TokenSource token) {
  return std::make_unique<RemoteCluster>(channel, std::move(token));
}

}  // namespace trimtab::cluster
