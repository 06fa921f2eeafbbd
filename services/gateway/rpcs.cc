#include "services/gateway/rpcs.h"

#include "absl/status/status_macros.h"
#include "libs/os/wait.h"
#include "libs/serving/rate_limits.h"
#include "services/gateway/gatekeeper.h"
#include "services/gateway/inspection.h"
#include "services/gateway/watch_stream.h"
#include "trimtab/gateway/v1/gateway.grpc.pb.h"

namespace trimtab::gateway {
namespace {

using Context = grpc::CallbackServerContext;
using serving::Caller;

class Rpcs : public v1::Gateway::CallbackService {
 public:
  Rpcs(serving::Service& service, Sites& sites, WriteRates rates)
      : service_(service),
        sites_(sites),
        gatekeeper_(service, sites.hub()),
        rates_(rates) {}

  grpc::ServerWriteReactor<v1::WatchResponse>* Watch(
      Context* context, const v1::WatchRequest* request) override {
    return StartWatchStream(service_, sites_, gatekeeper_,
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
    return service_.dispatcher().Unary(
        context, "Describe", request, response,
        [this, request](
            const Caller& caller) -> absl::StatusOr<v1::DescribeResponse> {
          ABSL_ASSIGN_OR_RETURN(
              const auto site,
              sites_.Visit(request->cluster(), caller.account));
          return site->cluster().Describe(*request, caller.stop);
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
          return sites_.hub().Abandon(*request, caller.stop);
        });
  }

  grpc::ServerUnaryReactor* Probe(Context* context,
                                  const v1::ProbeRequest* request,
                                  v1::ProbeResponse* response) override {
    return service_.dispatcher().Unary(
        context, "Probe", request, response,
        [this,
         request](const Caller& caller) -> absl::StatusOr<v1::ProbeResponse> {
          ABSL_RETURN_IF_ERROR(MayInspect(caller, "probe", request->cluster()));
          return ProbeMember(sites_, request->cluster(), caller.stop);
        });
  }

  grpc::ServerUnaryReactor* Survey(Context* context,
                                   const v1::SurveyRequest* request,
                                   v1::SurveyResponse* response) override {
    return service_.dispatcher().Unary(
        context, "Survey", request, response,
        [this,
         request](const Caller& caller) -> absl::StatusOr<v1::SurveyResponse> {
          ABSL_RETURN_IF_ERROR(
              MayInspect(caller, "survey", request->cluster()));
          ABSL_ASSIGN_OR_RETURN(
              const auto site,
              sites_.Visit(request->cluster(), caller.account));
          return SurveyMember(*site, *request, caller.stop);
        });
  }

 private:
  absl::Status MayInspect(const Caller& caller, const char* verb,
                          const std::string& member) {
    ABSL_RETURN_IF_ERROR(service_.reviews().Authorize(
        caller.account, {.verb = verb,
                         .group = "trimtab.io",
                         .resource = "memberclusters",
                         .name = member}));
    return member.empty()
               ? absl::InvalidArgumentError("the request names no member")
               : absl::OkStatus();
  }

  absl::StatusOr<kube::ServiceAccount> ActorOf(const Caller& caller,
                                               const auto& request) {
    return gatekeeper_.Actor(caller.account, request.act_as());
  }
  // It also waits for the rate limit, before the call takes a place at a
  // member.
  absl::StatusOr<kube::ServiceAccount> ActorOf(
      const Caller& caller, const v1::WriteRequest& request) {
    ABSL_ASSIGN_OR_RETURN(kube::ServiceAccount actor,
                          gatekeeper_.Actor(caller.account, request));
    // A request that is refused later should cost nothing.
    const std::string& member = request.cluster();
    if (request.writes_size() > cluster::kMaxWritesPerBatch ||
        (!member.empty() && !kube::IsDnsLabel(member)))
      return actor;
    const int rate =
        gatekeeper_.HasHighWriteTier(actor) ? rates_.high : rates_.normal;
    ABSL_ASSIGN_OR_RETURN(
        const absl::Duration wait,
        limits_.Reserve(
            member.empty() ? actor.User() : actor.User() + " on " + member,
            request.writes_size(), rate, os::Monotonic()));
    if (wait > absl::ZeroDuration()) os::Sleep(caller.stop, wait);
    return actor;
  }

  template <typename Request, typename Response>
  using Handler = absl::StatusOr<Response> (Rpcs::*)(
      Site&, const kube::ServiceAccount&, const Request&,
      const std::stop_token&);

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
          ABSL_ASSIGN_OR_RETURN(const kube::ServiceAccount actor,
                                ActorOf(caller, *request));
          ABSL_ASSIGN_OR_RETURN(const auto site,
                                sites_.Visit(request->cluster(), actor));
          if (request->act_as().name() == actor.name)
            return (this->*handle)(*site, actor, *request, caller.stop);
          Request named = *request;
          named.mutable_act_as()->set_namespace_(actor.ns);
          named.mutable_act_as()->set_name(actor.name);
          return (this->*handle)(*site, actor, named, caller.stop);
        });
  }

  absl::StatusOr<v1::GetResponse> DoGet(Site& site,
                                        const kube::ServiceAccount& actor,
                                        const v1::GetRequest& request,
                                        const std::stop_token& stop) {
    if (request.allow_cached()) {
      ABSL_RETURN_IF_ERROR(Gatekeeper::MayGet(site, actor, request, stop));
    }
    return site.cluster().Get(request, stop);
  }

  absl::StatusOr<v1::ListResponse> DoList(Site& site,
                                          const kube::ServiceAccount& actor,
                                          const v1::ListRequest& request,
                                          const std::stop_token& stop) {
    if (request.allow_cached()) {
      ABSL_RETURN_IF_ERROR(
          Gatekeeper::MayQuery(site, actor, "list", request.query(), stop));
    }
    return site.cluster().List(request, stop);
  }

  absl::StatusOr<v1::WriteResponse> DoWrite(Site& site,
                                            const kube::ServiceAccount&,
                                            const v1::WriteRequest& request,
                                            const std::stop_token& stop) {
    return site.cluster().Write(request, stop);
  }

  serving::Service& service_;
  Sites& sites_;
  Gatekeeper gatekeeper_;
  const WriteRates rates_;
  serving::RateLimits limits_;
};

}  // namespace

absl::Status Serve(serving::Service& service, Sites& sites, WriteRates rates) {
  Rpcs rpcs(service, sites, rates);
  // Ready even without the API server: only then can it say so to subscribers.
  return service.Run(rpcs, absl::OkStatus);
}

}  // namespace trimtab::gateway
