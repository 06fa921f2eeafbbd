#include "libs/serving/dispatcher.h"

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include "absl/strings/match.h"
#include "libs/os/wait.h"
#include "libs/serving/call.h"

namespace trimtab::serving {
namespace {

constexpr size_t kMaxBacklog = 4096;
// Large requests share a budget, so that they cannot crowd out small ones.
constexpr size_t kLargeRequestBytes = size_t{64} << 10;
constexpr size_t kMaxHeldBytes = size_t{128} << 20;

class CancellableReactor : public grpc::ServerUnaryReactor {
 public:
  std::stop_token stop() const { return source_.get_token(); }

  void OnCancel() override { source_.request_stop(); }
  void OnDone() override { delete this; }

 private:
  std::stop_source source_;
};

}  // namespace

Dispatcher::Dispatcher(kube::Reviews& reviews, Executor& executor,
                       Metrics& metrics)
    : reviews_(reviews),
      executor_(executor),
      calls_(metrics.Counters("trimtab_rpcs_total",
                              "Finished RPCs, by method and status code.")),
      seconds_(metrics.Histograms("trimtab_rpc_duration_seconds",
                                  "How long unary RPCs took, by method.")) {}

std::string Dispatcher::TokenOf(const grpc::CallbackServerContext& context) {
  constexpr std::string_view kScheme = "Bearer ";
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return "";
  const std::string_view value(found->second.data(), found->second.size());
  return absl::StartsWithIgnoreCase(value, kScheme)
             ? std::string(value.substr(kScheme.size()))
             : "";
}

absl::StatusOr<kube::ServiceAccount> Dispatcher::Authenticate(
    const std::string& token) {
  if (token.empty()) {
    return absl::UnauthenticatedError(
        "send \"authorization: Bearer TOKEN\", with a ServiceAccount token for "
        "the audience \"trimtab\"");
  }
  return reviews_.Authenticate(token, kAudience);
}

void Dispatcher::Count(const char* method, const absl::Status& result) {
  calls_
      .Add({{"method", method},
            {"code", absl::StatusCodeToString(result.code())}})
      .Increment();
}

grpc::ServerUnaryReactor* Dispatcher::Run(
    grpc::CallbackServerContext* context, const char* method, size_t bytes,
    absl::AnyInvocable<absl::Status(const Caller&) const> handle) {
  auto* reactor = new CancellableReactor;
  const size_t charge = bytes > kLargeRequestBytes ? bytes : 0;
  const size_t held = held_bytes_ += charge;
  const auto finish = [this, reactor, method, charge,
                       start = os::Monotonic()](const absl::Status& result) {
    held_bytes_ -= charge;
    Count(method, result);
    seconds_
        .Add({{"method", method}},
             prometheus::Histogram::BucketBoundaries{0.001, 0.005, 0.025, 0.1,
                                                     0.5, 2.5, 10})
        .Observe(absl::ToDoubleSeconds(os::Monotonic() - start));
    reactor->Finish(ToGrpc(result));
  };
  if (executor_.backlog() > kMaxBacklog) {
    finish(absl::ResourceExhaustedError("too many calls are waiting"));
    return reactor;
  }
  if (charge > 0 && held > kMaxHeldBytes) {
    finish(absl::ResourceExhaustedError(
        "large requests in progress hold the limit of 128 MiB: try again"));
    return reactor;
  }
  executor_.Post([this, finish, token = TokenOf(*context),
                  stop = reactor->stop(), handle = std::move(handle)] {
    const auto account = Authenticate(token);
    finish(account.ok() ? handle({*account, token, stop}) : account.status());
  });
  return reactor;
}

}  // namespace trimtab::serving
