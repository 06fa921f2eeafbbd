#include "libs/cluster/cluster.h"

#include "absl/status/status_macros.h"

namespace trimtab::cluster {

absl::Status ListAll(
    Cluster& cluster, api::ListRequest request, const std::stop_token& stop,
    absl::FunctionRef<absl::Status(const std::string&)> visit) {
  do {
    ABSL_ASSIGN_OR_RETURN(const api::ListResponse page,
                          cluster.List(request, stop));
    for (const std::string& object : page.objects())
      ABSL_RETURN_IF_ERROR(visit(object));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::StatusOr<std::string> WriteOne(Cluster& cluster,
                                     const api::WriteRequest& request,
                                     const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const api::WriteResponse response,
                        cluster.Write(request, stop));
  if (response.results_size() != 1)
    return absl::InternalError("the result is missing");
  ABSL_RETURN_IF_ERROR(StatusOf(response.results(0)));
  return response.results(0).object();
}

api::Kind MakeKind(std::string_view api_version, std::string_view kind) {
  api::Kind result;
  result.set_api_version(api_version);
  result.set_kind(kind);
  return result;
}

absl::Status StatusOf(const api::WriteResult& result) {
  return {static_cast<absl::StatusCode>(result.code()), result.message()};
}

api::WatchResponse StateMessage(const absl::Status& trouble) {
  using Response = api::WatchResponse;
  Response message;
  message.set_state(
      trouble.ok()                          ? Response::STATE_SERVING
      : absl::IsPermissionDenied(trouble)   ? Response::STATE_FORBIDDEN
      : absl::IsFailedPrecondition(trouble) ? Response::STATE_KIND_NOT_SERVED
                                            : Response::STATE_UNREACHABLE);
  message.set_message(trouble.message());
  return message;
}

bool IsFinal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsUnimplemented(status);
}

}  // namespace trimtab::cluster
