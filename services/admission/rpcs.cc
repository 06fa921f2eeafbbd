#include "services/admission/rpcs.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "services/admission/registration.h"
#include "trimtab/admission/v1/admission.grpc.pb.h"

namespace trimtab::admission {
namespace {

constexpr size_t kMaxObjectBytes = size_t{3} << 20;

class Rpcs : public v1::Admission::CallbackService {
 public:
  Rpcs(const Route::Parts& parts, const Routes& routes)
      : parts_(parts), routes_(routes) {}

  grpc::ServerUnaryReactor* Evaluate(grpc::CallbackServerContext* context,
                                     const v1::EvaluateRequest* request,
                                     v1::EvaluateResponse* response) override {
    return parts_.service.dispatcher().Unary(
        context, "Evaluate", request, response,
        [=, this](const serving::Caller& caller) {
          return DoEvaluate(caller, *request);
        });
  }

 private:
  absl::StatusOr<kube::Resource> Describe(const engine::Kind& kind,
                                          const std::stop_token& stop) const {
    cluster::api::DescribeRequest request;
    *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    ABSL_ASSIGN_OR_RETURN(const auto described,
                          parts_.gateway.Describe(request, stop));
    return kube::Resource{kind.api_version, kind.kind, described.resource(),
                          described.namespaced()};
  }

  // One that does not exist yet is taken to have no labels of its own.
  absl::StatusOr<json::Value> Namespace(const std::string& name,
                                        json::Value given,
                                        const std::stop_token& stop) const {
    if (given.is_null()) {
      cluster::api::GetRequest request;
      *request.mutable_kind() = cluster::MakeKind("v1", "Namespace");
      request.set_name(name);
      const auto found = parts_.gateway.Get(request, stop);
      if (found.ok()) return json::Parse(found->object());
      if (!absl::IsNotFound(found.status())) return found.status();
    }
    json::Ensure(given, {"metadata", "labels", "kubernetes.io/metadata.name"}) =
        name;
    return given;
  }

  absl::StatusOr<v1::EvaluateResponse> DoEvaluate(
      const serving::Caller& caller, const v1::EvaluateRequest& request) const {
    if (!kube::IsDnsLabel(request.hook()))
      return absl::InvalidArgumentError("hook is the name of an AdmissionHook");
    ABSL_RETURN_IF_ERROR(parts_.service.reviews().Authorize(
        caller.account, {.verb = "evaluate",
                         .group = "trimtab.io",
                         .resource = "admissionhooks",
                         .name = request.hook()}));
    const std::shared_ptr<Route> route = routes_.Find(request.hook());
    if (route == nullptr)
      return absl::NotFoundError("there is no valid AdmissionHook " +
                                 request.hook());
    if (request.object().size() > kMaxObjectBytes)
      return absl::InvalidArgumentError("an object is at most 3 MiB");
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::ParseObject(request.object()),
                          _.SetPrepend() << "the object is ");
    ABSL_ASSIGN_OR_RETURN(const kube::Resource resource,
                          Describe(engine::Kind::Of(object), caller.stop));
    const engine::ObjectId id = engine::ObjectId::Of(object);
    json::Value ns;
    if (resource.namespaced) {
      if (!kube::IsDnsLabel(id.ns))
        return absl::InvalidArgumentError(
            "the object needs a valid metadata.namespace");
      ABSL_ASSIGN_OR_RETURN(ns, Namespace(id.ns, nullptr, caller.stop));
    } else if (id.group.empty() && id.kind == "Namespace") {
      ABSL_ASSIGN_OR_RETURN(ns, Namespace(id.name, object, caller.stop));
    }

    v1::EvaluateResponse response;
    v1::ReviewRequest review;
    review.set_operation("CREATE");
    response.set_skipped(
        WhySkipped(route->spec(), resource, "CREATE", object, ns));
    if (!response.skipped().empty() && request.exists() &&
        WhySkipped(route->spec(), resource, "UPDATE", object, ns).empty()) {
      response.clear_skipped();
      review.set_operation("UPDATE");
      review.set_old_object(request.object());
    }
    if (!response.skipped().empty()) return response;
    review.set_api_version(resource.api_version);
    review.set_kind(resource.kind);
    review.set_resource(resource.plural);
    if (resource.namespaced) review.set_namespace_(id.ns);
    review.set_name(id.name);
    review.mutable_user()->set_name(caller.account.User());
    review.set_object(request.object());
    review.set_dry_run(true);
    absl::StatusOr<Finding> finding = route->Evaluate(std::move(review));
    if (!finding.ok())
      return absl::UnknownError(
          absl::StrCat("the hook failed: ", finding.status().message()));
    *response.mutable_answer() = std::move(finding->reply);
    response.set_patch(finding->patch);
    return response;
  }

  const Route::Parts& parts_;
  const Routes& routes_;
};

}  // namespace

absl::Status Serve(const Route::Parts& parts, const Routes& routes,
                   const std::function<absl::Status()>& ready) {
  Rpcs rpcs(parts, routes);
  return parts.service.Run(rpcs, ready);
}

}  // namespace trimtab::admission
