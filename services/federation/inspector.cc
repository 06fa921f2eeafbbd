#include "services/federation/inspector.h"

#include "absl/status/status_macros.h"
#include "libs/serving/call.h"
#include "trimtab/gateway/v1/gateway.grpc.pb.h"

namespace trimtab::federation {

namespace api = cluster::api;
using Stub = api::Gateway::Stub;

absl::StatusOr<api::ProbeResponse> Inspector::Probe(
    const std::string& member, const std::stop_token& stop) const {
  api::ProbeRequest request;
  request.set_cluster(member);
  ABSL_ASSIGN_OR_RETURN(std::string token, token_());
  Stub stub(channel_);
  return serving::Call(stub, &Stub::Probe, request,
                       {.token = std::move(token), .stop = stop});
}

absl::StatusOr<api::SurveyResponse> Inspector::Survey(
    const api::SurveyRequest& request, const std::stop_token& stop) const {
  ABSL_ASSIGN_OR_RETURN(std::string token, token_());
  Stub stub(channel_);
  return serving::Call(
      stub, &Stub::Survey, request,
      {.token = std::move(token), .timeout = absl::Minutes(5), .stop = stop});
}

}  // namespace trimtab::federation
