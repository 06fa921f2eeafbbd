// The claims benchmark's step, as a reconciler or, with an argument, as a
// Crossplane function. It composes the objects in its input, with "NAME"
// replaced by the claim's name, and publishes one connection detail.
#include "absl/status/status_macros.h"
#include "absl/strings/str_replace.h"
#include "apiextensions/fn/proto/v1/run_function.grpc.pb.h"
#include "benchmarks/callee.h"
#include "libs/claims/structs.h"
#include "libs/json/fields.h"
#include "libs/serving/call.h"
#include "trimtab/orchestrator/v1/reconciler.grpc.pb.h"

namespace trimtab::bench {
namespace {

namespace fn = apiextensions::fn::proto::v1;
namespace v1 = orchestrator::v1;

std::string Named(std::string_view text, std::string_view claim) {
  return absl::StrReplaceAll(text, {{"NAME", claim}});
}

grpc::ServerUnaryReactor* Finish(grpc::CallbackServerContext* context,
                                 const absl::Status& status) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(serving::ToGrpc(status));
  return reactor;
}

class Reconciler : public v1::Reconciler::CallbackService {
 public:
  grpc::ServerUnaryReactor* Reconcile(grpc::CallbackServerContext* context,
                                      const v1::ReconcileRequest* request,
                                      v1::ReconcileResponse* reply) override {
    const std::string claim =
        json::ScalarsAt(request->parent(), {"spec", "claimRef", "name"}).at(0);
    for (const std::string& text :
         json::ScalarsAt(request->input(), {"objects", "*"}))
      reply->add_children()->set_object(Named(text, claim));
    reply->set_complete(true);
    // No workload runs here, so what exists is ready.
    v1::Condition& ready = *reply->add_conditions();
    ready.set_type("Ready");
    ready.set_status(request->children_size() == reply->children_size()
                         ? v1::Condition::STATUS_TRUE
                         : v1::Condition::STATUS_FALSE);
    return Finish(context, absl::OkStatus());
  }
};

class Function : public fn::FunctionRunnerService::CallbackService {
 public:
  grpc::ServerUnaryReactor* RunFunction(
      grpc::CallbackServerContext* context,
      const fn::RunFunctionRequest* request,
      fn::RunFunctionResponse* reply) override {
    return Finish(context, Run(*request, *reply->mutable_desired()));
  }

 private:
  static absl::Status Run(const fn::RunFunctionRequest& request,
                          fn::State& desired) {
    const google::protobuf::Struct* at =
        &request.observed().composite().resource();
    for (const char* member : {"spec", "claimRef"})
      at = &at->fields().at(member).struct_value();
    const std::string& claim = at->fields().at("name").string_value();
    for (const auto& text :
         request.input().fields().at("objects").list_value().values()) {
      ABSL_ASSIGN_OR_RETURN(const json::Value object,
                            json::Parse(Named(text.string_value(), claim)));
      const std::string name = std::to_string(desired.resources_size());
      fn::Resource& resource = (*desired.mutable_resources())[name];
      claims::ToStruct(object, *resource.mutable_resource());
      if (request.observed().resources().contains(name))
        resource.set_ready(fn::READY_TRUE);
    }
    (*desired.mutable_composite()->mutable_connection_details())["password"] =
        claim;
    return absl::OkStatus();
  }
};

}  // namespace
}  // namespace trimtab::bench

int main(int argc, char**) {
  trimtab::bench::Reconciler reconciler;
  trimtab::bench::Function function;
  return trimtab::bench::ServeCallee(
      argc > 1 ? static_cast<grpc::Service&>(function) : reconciler,
      "orchestrator");
}
