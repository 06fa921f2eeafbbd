#include "services/gateway/rpcs.h"

#include "absl/status/status_macros.h"
#include "libs/os/wait.h"
#include "libs/serving/rate_limits.h"
#include "services/gateway/gatekeeper.h"
#include "services/gateway/watch_stream.h"
#include "trimtab/gateway/v1/gateway.grpc.pb.h"

namespace trimtab::gateway {
namespace {

using Context = grpc::CallbackServerContext;
using serving::Caller;

class Rpcs : public v1::Gateway::CallbackService {
 public:
  Rpcs(serving::Service& service, cluster::DirectCluster& cluster,
       WriteRates rates)
      : service_(service),
        cluster_(cluster),
        gatekeeper_(service, cluster),
        rates_(rates) {}

  grpc::ServerWriteReactor<v1::WatchResponse>* Watch(
      Context* context, const v1::WatchRequest* request) override {
    return StartWatchStream(service_, cluster_, gatekeeper_,
                            serving::Dispatcher::TokenOf(*context), *request);
  }

  grpc::ServerUnaryReactor* Get(Context* context, const v1::GetRequest* request,
                                v1::GetResponse* response) override {
    return AsActor(context, "Get", request, response, &Rpcs::DoGet);
  }

  grpc::ServerUnaryReactor* List(Context* context,
                                 const v1::ListRequest* request,
                                 v1::ListResponse* response) override {
    return AsActor(context, "List", request, response, &Rpcs::DoList);
  }

  grpc::ServerUnaryReactor* Write(Context* context,
                                  const v1::WriteRequest* request,
                                  v1::WriteResponse* response) override {
    return AsActor(context, "Write", request, response, &Rpcs::DoWrite);
  }

  grpc::ServerUnaryReactor* Describe(Context* context,
                                     const v1::DescribeRequest* request,
                                     v1::DescribeResponse* response) override {
    return service_.dispatcher().Unary(context, "Describe", request, response,
                                       [this, request](const Caller& caller) {
                                         return cluster_.Describe(*request,
                                                                  caller.stop);
                                       });
  }

  grpc::ServerUnaryReactor* Abandon(Context* context,
                                    const v1::AbandonRequest* request,
                                    v1::AbandonResponse* response) override {
    return service_.dispatcher().Unary(
        context, "Abandon", request, response,
        [this,
         request](const Caller& caller) -> absl::StatusOr<v1::AbandonResponse> {
          ABSL_RETURN_IF_ERROR(service_.reviews().Authorize(
              caller.account, {.verb = "abandon",
                               .group = "trimtab.io",
                               .resource = "finalizers"}));
          return cluster_.Abandon(*request, caller.stop);
        });
  }

 private:
  template <typename Request, typename Response>
  using Handler = absl::StatusOr<Response> (Rpcs::*)(
      const kube::ServiceAccount&, const Request&, const std::stop_token&);

  // The handler's request always names the actor, so that nothing reaches the
  // API server with the gateway's own rights.
  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* AsActor(Context* context, const char* method,
                                    const Request* request, Response* response,
                                    Handler<Request, Response> handle) {
    return service_.dispatcher().Unary(
        context, method, request, response,
        [this, request,
         handle](const Caller& caller) -> absl::StatusOr<Response> {
          ABSL_ASSIGN_OR_RETURN(
              const kube::ServiceAccount actor,
              gatekeeper_.Actor(caller.account, request->act_as()));
          if (request->act_as().name() == actor.name)
            return (this->*handle)(actor, *request, caller.stop);
          Request named = *request;
          named.mutable_act_as()->set_namespace_(actor.ns);
          named.mutable_act_as()->set_name(actor.name);
          return (this->*handle)(actor, named, caller.stop);
        });
  }

  absl::StatusOr<v1::GetResponse> DoGet(const kube::ServiceAccount& actor,
                                        const v1::GetRequest& request,
                                        const std::stop_token& stop) {
    if (request.allow_cached()) {
      ABSL_RETURN_IF_ERROR(gatekeeper_.MayGet(actor, request, stop));
    }
    return cluster_.Get(request, stop);
  }

  absl::StatusOr<v1::ListResponse> DoList(const kube::ServiceAccount& actor,
                                          const v1::ListRequest& request,
                                          const std::stop_token& stop) {
    if (request.allow_cached()) {
      ABSL_RETURN_IF_ERROR(
          gatekeeper_.MayQuery(actor, "list", request.query(), stop));
    }
    return cluster_.List(request, stop);
  }

  absl::StatusOr<v1::WriteResponse> DoWrite(const kube::ServiceAccount& actor,
                                            const v1::WriteRequest& request,
                                            const std::stop_token& stop) {
    // A batch that is too large is refused below, and should cost nothing.
    if (request.writes_size() <= cluster::kMaxWritesPerBatch) {
      const int rate =
          gatekeeper_.HasHighWriteTier(actor) ? rates_.high : rates_.normal;
      ABSL_ASSIGN_OR_RETURN(const absl::Duration wait,
                            limits_.Reserve(actor.User(), request.writes_size(),
                                            rate, os::Monotonic()));
      if (wait > absl::ZeroDuration()) os::Sleep(stop, wait);
    }
    return cluster_.Write(request, stop);
  }

  serving::Service& service_;
  cluster::DirectCluster& cluster_;
  Gatekeeper gatekeeper_;
  const WriteRates rates_;
  serving::RateLimits limits_;
};

}  // namespace

absl::Status Serve(serving::Service& service, cluster::DirectCluster& cluster,
                   WriteRates rates) {
  Rpcs rpcs(service, cluster, rates);
  // Ready even without the API server: only then can it say so to subscribers.
  return service.Run(rpcs, absl::OkStatus);
}

}  // namespace trimtab::gateway
