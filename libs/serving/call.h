// Blocking gRPC calls with a token, a deadline and cancellation. This header
// brings gRPC's with it: include it from .cc files only.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include <functional>
#include <map>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace trimtab::serving {

absl::Status FromGrpc(const grpc::Status& status);
grpc::Status ToGrpc(const absl::Status& status);

struct CallOptions {
  std::string token;  // Empty to send none.
  absl::Duration timeout = absl::Seconds(30);
  std::stop_token stop;
  std::map<std::string, std::string> headers;
};

class CallContext {
 public:
  explicit CallContext(const CallOptions& options);

  grpc::ClientContext* get() { return &context_; }

 private:
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> cancel_;
};

template <typename Stub, typename Request, typename Response>
using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&,
                                      Response*);

template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> Call(Stub& stub,
                              Method<Stub, Request, Response> method,
                              const Request& request,
                              const CallOptions& options) {
  CallContext context(options);
  Response response;
  const grpc::Status status = (stub.*method)(context.get(), request, &response);
  if (!status.ok()) return FromGrpc(status);
  return response;
}

}  // namespace trimtab::serving
