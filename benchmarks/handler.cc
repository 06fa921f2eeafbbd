// The admission benchmark's handler: the peer's two rules, in C++.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "benchmarks/callee.h"
#include "libs/json/scan.h"
#include "libs/serving/call.h"
#include "trimtab/admission/v1/handler.grpc.pb.h"

namespace trimtab::bench {
namespace {

namespace v1 = admission::v1;

absl::Status Review(const v1::ReviewRequest& request,
                    v1::ReviewResponse& reply) {
  ABSL_ASSIGN_OR_RETURN(const json::Members metadata,
                        json::ScanMember(request.object(), "metadata"));
  const std::string_view labels = metadata.Find("labels");
  ABSL_ASSIGN_OR_RETURN(const json::Members each,
                        json::ScanObject(labels.empty() ? "{}" : labels));
  reply.set_verdict(v1::ReviewResponse::VERDICT_ALLOW);
  if (request.hook() == "mutate" && !each.empty()) {
    // The whole object goes back, to be compared, as from any handler with
    // types.
    const size_t at = labels.data() + 1 - request.object().data();
    const std::string_view object = request.object();
    reply.set_object(absl::StrCat(object.substr(0, at),
                                  R"("trimtab.io/checked":"true",)",
                                  object.substr(at)));
    reply.set_complete(true);
  } else if (each.Find("team").empty()) {
    reply.set_verdict(v1::ReviewResponse::VERDICT_DENY);
    reply.set_message("a Deployment needs the label team");
  }
  return absl::OkStatus();
}

class Service : public v1::Handler::CallbackService {
 public:
  grpc::ServerUnaryReactor* Review(grpc::CallbackServerContext* context,
                                   const v1::ReviewRequest* request,
                                   v1::ReviewResponse* reply) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(serving::ToGrpc(bench::Review(*request, *reply)));
    return reactor;
  }
};

}  // namespace
}  // namespace trimtab::bench

int main() {
  trimtab::bench::Service service;
  return trimtab::bench::ServeCallee(service, "admission");
}
