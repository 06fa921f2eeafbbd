#include "services/orchestrator/rpcs.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/problem.h"
#include "libs/engine/status.h"
#include "libs/serving/call.h"
#include "libs/serving/channel.h"
#include "services/orchestrator/controllers/controllers.h"
#include "trimtab/orchestrator/v1/orchestrator.grpc.pb.h"

namespace trimtab::orchestrator {
namespace {

using Context = grpc::CallbackServerContext;
using Stub = v1::Orchestrator::Stub;
using serving::Caller;

// Keeps two replicas that each take the other for the leader from looping.
constexpr char kForwardedHeader[] = "trimtab-forwarded";

v1::ExplainResponse Describe(const engine::Controller::Account& account) {
  const engine::PassResult& result = account.result;
  v1::ExplainResponse response;
  response.set_trigger(account.trigger);
  if (account.time != absl::InfinitePast())
    response.set_time(engine::Timestamp(account.time));
  response.set_reply(result.reply);
  response.mutable_writes()->Assign(account.writes.begin(),
                                    account.writes.end());
  if (result.waiting_for.empty()) response.set_error(result.problem.message());
  response.mutable_waiting_for()->Assign(result.waiting_for.begin(),
                                         result.waiting_for.end());
  response.mutable_conflicts()->Assign(result.conflicts.begin(),
                                       result.conflicts.end());
  response.mutable_conflicts()->Add(account.repairs.begin(),
                                    account.repairs.end());
  response.set_failures(account.failures);
  if (account.next_pass_in != absl::InfiniteDuration()) {
    response.set_next_pass(
        engine::Timestamp(absl::Now() + account.next_pass_in));
  }
  response.set_running(account.running);
  return response;
}

class Rpcs : public v1::Orchestrator::CallbackService {
 public:
  Rpcs(serving::Service& service, cluster::Cluster& cluster, Roster& roster,
       const kube::Election& election)
      : service_(service),
        cluster_(cluster),
        roster_(roster),
        election_(election) {}

  grpc::ServerUnaryReactor* ListControllers(
      Context* context, const v1::ListControllersRequest* request,
      v1::ListControllersResponse* response) override {
    return service_.dispatcher().Unary(
        context, "ListControllers", request, response,
        [=, this](const Caller& caller)
            -> absl::StatusOr<v1::ListControllersResponse> {
          ABSL_RETURN_IF_ERROR(Authorize(caller, "list", ""));
          if (!election_.leading()) {
            auto answer =
                Forward(*context, caller, &Stub::ListControllers, *request);
            // Between leaders, a standby still knows all but the passes.
            if (answer.ok()) return answer;
          }
          v1::ListControllersResponse list;
          for (const Roster::Entry& entry : roster_.All())
            *list.add_controllers() = entry.Info();
          return list;
        });
  }

  grpc::ServerUnaryReactor* StartController(
      Context* context, const v1::StartControllerRequest* request,
      v1::StartControllerResponse* response) override {
    return service_.dispatcher().Unary(
        context, "StartController", request, response,
        [=, this](const Caller& caller) {
          return SetPaused<v1::StartControllerResponse>(caller, request->name(),
                                                        nullptr);
        });
  }

  grpc::ServerUnaryReactor* StopController(
      Context* context, const v1::StopControllerRequest* request,
      v1::StopControllerResponse* response) override {
    return service_.dispatcher().Unary(
        context, "StopController", request, response,
        [=, this](const Caller& caller) {
          return SetPaused<v1::StopControllerResponse>(caller, request->name(),
                                                       "true");
        });
  }

  grpc::ServerUnaryReactor* Trigger(Context* context,
                                    const v1::TriggerRequest* request,
                                    v1::TriggerResponse* response) override {
    return service_.dispatcher().Unary(
        context, "Trigger", request, response,
        [=, this](const Caller& caller) -> absl::StatusOr<v1::TriggerResponse> {
          ABSL_RETURN_IF_ERROR(
              Authorize(caller, "trigger", request->controller()));
          if (!election_.leading())
            return Forward(*context, caller, &Stub::Trigger, *request);
          ABSL_ASSIGN_OR_RETURN(const auto controller,
                                Running(request->controller()));
          const std::string why = "a trigger by " + caller.account.User();
          const size_t queued =
              request->name().empty()
                  ? controller->TriggerAll(why)
                  : controller->Trigger(
                        store::KeyOf(request->namespace_(), request->name()),
                        why);
          if (queued == 0 && !request->name().empty())
            return NoParent(*controller, *request);
          v1::TriggerResponse result;
          result.set_queued(static_cast<int64_t>(queued));
          return result;
        });
  }

  grpc::ServerUnaryReactor* Explain(Context* context,
                                    const v1::ExplainRequest* request,
                                    v1::ExplainResponse* response) override {
    return service_.dispatcher().Unary(
        context, "Explain", request, response,
        [=, this](const Caller& caller) -> absl::StatusOr<v1::ExplainResponse> {
          ABSL_RETURN_IF_ERROR(
              Authorize(caller, "explain", request->controller()));
          if (!election_.leading())
            return Forward(*context, caller, &Stub::Explain, *request);
          ABSL_ASSIGN_OR_RETURN(const auto controller,
                                Running(request->controller()));
          const auto account = controller->Explain(
              store::KeyOf(request->namespace_(), request->name()));
          if (!account) return NoParent(*controller, *request);
          return Describe(*account);
        });
  }

  grpc::ServerUnaryReactor* Wake(Context* context,
                                 const v1::WakeRequest* request,
                                 v1::WakeResponse* response) override {
    return service_.dispatcher().Unary(
        context, "Wake", request, response,
        [=, this](const Caller& caller) -> absl::StatusOr<v1::WakeResponse> {
          cluster::api::Write write;
          write.set_verb(cluster::api::Write::VERB_DELETE);
          *write.mutable_kind() =
              cluster::MakeKind(engine::kApiVersion, "IdledService");
          write.set_namespace_(request->namespace_());
          write.set_name(request->service());
          const absl::Status status = WriteAs(caller, std::move(write));
          if (!absl::IsNotFound(status)) ABSL_RETURN_IF_ERROR(status);
          v1::WakeResponse result;
          result.set_woken(status.ok());
          return result;
        });
  }

 private:
  absl::Status WriteAs(const Caller& caller, cluster::api::Write write) {
    cluster::api::WriteRequest request;
    *request.mutable_act_as() = engine::ActAs(caller.account);
    *request.add_writes() = std::move(write);
    return cluster::WriteOne(cluster_, request, caller.stop).status();
  }

  absl::Status Authorize(const Caller& caller, const char* verb,
                         const std::string& name) {
    return service_.reviews().Authorize(caller.account,
                                        {.verb = verb,
                                         .group = "trimtab.io",
                                         .resource = "controllers",
                                         .name = name});
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Forward(
      const Context& context, const Caller& caller,
      serving::Method<Stub, Request, Response> method, const Request& request) {
    const std::string leader = election_.OtherLeader();
    if (leader.empty() ||
        context.client_metadata().contains(kForwardedHeader)) {
      return absl::UnavailableError("there is no leader at the moment");
    }
    Stub stub(serving::Dial({.address = leader,
                             .peer_id = service_.IdOf("orchestrator"),
                             .identity = service_.identity()}));
    return serving::Call(stub, method, request,
                         {.token = caller.token,
                          .timeout = absl::Seconds(5),
                          .stop = caller.stop,
                          .headers = {{kForwardedHeader, "true"}}});
  }

  absl::StatusOr<std::shared_ptr<engine::Controller>> Running(
      const std::string& name) {
    const auto entry = roster_.Find(name);
    if (!entry)
      return absl::NotFoundError(
          absl::StrCat("there is no controller \"", name, "\""));
    if (entry->controller) return entry->controller;
    return absl::FailedPreconditionError(
        absl::StrCat(name, " is not running: ", entry->message));
  }

  static absl::Status NoParent(const engine::Controller& controller,
                               const auto& request) {
    return absl::NotFoundError(absl::StrCat(
        "there is no ", engine::ObjectId(controller.spec().parent,
                                         request.namespace_(), request.name())
                            .ToString()));
  }

  template <typename Response>
  absl::StatusOr<Response> SetPaused(const Caller& caller,
                                     const std::string& name,
                                     const json::Value& paused) {
    ABSL_RETURN_IF_ERROR(Authorize(caller, "patch", name));
    if (const auto entry = roster_.Find(name); entry && entry->built_in) {
      return absl::FailedPreconditionError(
          name + " is built in: switch it with --controllers");
    }
    json::Value patch;
    json::Ensure(
        patch, {"metadata", "annotations", engine::kPausedAnnotation}) = paused;
    cluster::api::Write write;
    write.set_verb(cluster::api::Write::VERB_MERGE_PATCH);
    *write.mutable_kind() =
        cluster::MakeKind(controllers::kApiVersion, "Controller");
    write.set_name(name);
    write.set_body(json::Serialize(patch));
    ABSL_RETURN_IF_ERROR(WriteAs(caller, std::move(write)));
    return Response();
  }

  serving::Service& service_;
  cluster::Cluster& cluster_;
  Roster& roster_;
  const kube::Election& election_;
};

}  // namespace

absl::Status Serve(serving::Service& service, cluster::Cluster& cluster,
                   Roster& roster, const kube::Election& election) {
  Rpcs rpcs(service, cluster, roster, election);
  return service.Run(rpcs, [&] {
    absl::Status health;
    for (const Roster::Entry& entry : roster.All()) {
      // What runs for a user's object must not take the service out.
      if (entry.built_in && entry.uid.empty() && entry.controller &&
          !entry.IsDormant())
        health.Update(entry.controller->report().health);
    }
    return health;
  });
}

}  // namespace trimtab::orchestrator
