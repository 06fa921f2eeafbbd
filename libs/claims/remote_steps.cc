#include "libs/claims/remote_steps.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/proto_utils.h>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "libs/engine/remote_reconciler.h"
#include "libs/os/wait.h"
#include "libs/serving/call.h"

namespace trimtab::claims {
namespace {

struct Line {
  std::shared_ptr<grpc::Channel> channel;
  std::string address;
  absl::Time used;
};

class Switchboard {
 public:
  explicit Switchboard(Locate locate) : locate_(std::move(locate)) {}

  absl::StatusOr<Line> Connect(const Step& step) {
    ABSL_ASSIGN_OR_RETURN(const serving::DialOptions where, locate_(step));
    const absl::Time now = os::Monotonic();
    const absl::MutexLock lock(mutex_);
    std::erase_if(lines_, [&](const auto& entry) {
      return entry.second.used < now - absl::Minutes(10);
    });
    Line& line = lines_[{where.address, where.peer_id}];
    if (line.channel == nullptr) line = {serving::Dial(where), where.address};
    line.used = now;
    return line;
  }

 private:
  const Locate locate_;
  absl::Mutex mutex_;
  std::map<std::pair<std::string, std::string>, Line> lines_
      ABSL_GUARDED_BY(mutex_);
};

// By name, because two versions of the service share their messages.
absl::StatusOr<fn::RunFunctionResponse> Call(
    const std::shared_ptr<grpc::Channel>& channel, std::string_view version,
    const fn::RunFunctionRequest& request,
    const serving::CallOptions& options) {
  const std::string method = absl::StrCat("/apiextensions.fn.proto.", version,
                                          ".FunctionRunnerService/RunFunction");
  serving::CallContext context(options);
  fn::RunFunctionResponse response;
  absl::Status status;
  absl::Notification done;
  grpc::TemplatedGenericStub<fn::RunFunctionRequest, fn::RunFunctionResponse>
      stub(channel);
  stub.UnaryCall(context.get(), method, {}, &request, &response,
                 [&](const grpc::Status& result) {
                   status = serving::FromGrpc(result);
                   done.Notify();
                 });
  done.WaitForNotification();
  if (!status.ok()) return status;
  return response;
}

}  // namespace

Callees RemoteSteps(Locate locate) {
  const auto board = std::make_shared<Switchboard>(std::move(locate));
  return {.function = [board](const Step& step) -> absl::StatusOr<Function> {
            ABSL_ASSIGN_OR_RETURN(const Line line, board->Connect(step));
            return [line, timeout = step.timeout](
                       const fn::RunFunctionRequest& request,
                       const std::stop_token& stop)
                       -> absl::StatusOr<fn::RunFunctionResponse> {
              const serving::CallOptions options{.timeout = timeout,
                                                 .stop = stop};
              auto response = Call(line.channel, "v1", request, options);
              if (absl::IsUnimplemented(response.status()))
                response = Call(line.channel, "v1beta1", request, options);
              if (response.ok()) return response;
              return engine::CallError(response.status(), "function",
                                       line.address, timeout);
            };
          },
          .reconciler = [board](const Step& step)
              -> absl::StatusOr<std::shared_ptr<engine::Reconciler>> {
            ABSL_ASSIGN_OR_RETURN(const Line line, board->Connect(step));
            return engine::RemoteReconciler(line.channel, line.address,
                                            step.timeout);
          }};
}

}  // namespace trimtab::claims
