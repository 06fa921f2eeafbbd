#pragma once

#include <atomic>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "libs/kube/names.h"
#include "libs/kube/reviews.h"
#include "libs/serving/executor.h"
#include "libs/serving/metrics.h"

namespace grpc {
class CallbackServerContext;
class ServerUnaryReactor;
}  // namespace grpc

namespace trimtab::serving {

inline constexpr char kAudience[] = "trimtab";

struct Caller {
  kube::ServiceAccount account;
  std::string token;
  std::stop_token stop;  // Requested when the caller gives up.
};

// The way in for every RPC. gRPC's interceptors cannot refuse a call, so each
// method goes through here. Thread-safe.
class Dispatcher {
 public:
  Dispatcher(kube::Reviews& reviews, Executor& executor, Metrics& metrics);

  // Authenticates the caller, then runs `handle` on the executor, where it may
  // block. It returns a StatusOr<Response>, and authorizes the caller itself.
  template <typename Request, typename Response, typename Handler>
  grpc::ServerUnaryReactor* Unary(grpc::CallbackServerContext* context,
                                  const char* method, const Request* request,
                                  Response* response, Handler handle) {
    return Run(context, method, request->ByteSizeLong(),
               [response, handle = std::move(handle)](const Caller& caller) {
                 absl::StatusOr<Response> result = handle(caller);
                 if (result.ok()) *response = std::move(*result);
                 return result.status();
               });
  }

  // For streams, which must do these steps themselves.
  static std::string TokenOf(const grpc::CallbackServerContext& context);
  absl::StatusOr<kube::ServiceAccount> Authenticate(const std::string& token);
  void Count(const char* method, const absl::Status& result);

 private:
  grpc::ServerUnaryReactor* Run(
      grpc::CallbackServerContext* context, const char* method, size_t bytes,
      absl::AnyInvocable<absl::Status(const Caller&) const> handle);

  kube::Reviews& reviews_;
  Executor& executor_;
  std::atomic<size_t> held_bytes_ = 0;  // Of the large requests in progress.
  prometheus::Family<prometheus::Counter>& calls_;
  prometheus::Family<prometheus::Histogram>& seconds_;
};

}  // namespace trimtab::serving
