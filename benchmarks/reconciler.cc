// The benchmarks' reconciler: the Website, and the Census.
#include "absl/strings/str_cat.h"
#include "benchmarks/callee.h"
#include "examples/website/website.h"
#include "libs/json/fields.h"
#include "libs/serving/call.h"
#include "trimtab/orchestrator/v1/reconciler.grpc.pb.h"

namespace trimtab::bench {
namespace {

namespace v1 = orchestrator::v1;

absl::Status Census(const v1::ReconcileRequest& request,
                    v1::ReconcileResponse& reply) {
  v1::Need& need = *reply.add_needs();
  need.set_api_version("v1");
  need.set_kind("Pod");
  need.set_label_selector(
      json::ScalarsAt(request.parent(), {"spec", "selector"}).at(0));
  if (request.related().empty()) return absl::OkStatus();
  reply.set_status(
      absl::StrCat(R"({"pods":)", request.related(0).objects_size(), "}"));
  return absl::OkStatus();
}

class Service : public v1::Reconciler::CallbackService {
 public:
  grpc::ServerUnaryReactor* Reconcile(grpc::CallbackServerContext* context,
                                      const v1::ReconcileRequest* request,
                                      v1::ReconcileResponse* reply) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(serving::ToGrpc(request->controller() == "websites"
                                        ? example::Website(*request, *reply)
                                        : Census(*request, *reply)));
    return reactor;
  }
};

}  // namespace
}  // namespace trimtab::bench

int main() {
  trimtab::bench::Service service;
  return trimtab::bench::ServeCallee(service, "orchestrator");
}
