#include "libs/cluster/abandon.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "libs/json/fields.h"
#include "libs/json/json.h"
#include "libs/kube/names.h"

namespace trimtab::cluster {
namespace {

absl::Status CheckTerminating(Cluster& cluster, const std::string& ns,
                              const std::stop_token& stop) {
  api::GetRequest request;
  *request.mutable_kind() = MakeKind("v1", "Namespace");
  request.set_name(ns);
  ABSL_ASSIGN_OR_RETURN(const api::GetResponse found,
                        cluster.Get(request, stop));
  return json::ScalarsAt(found.object(), {"metadata", "deletionTimestamp"})
                 .empty()
             ? absl::FailedPreconditionError(
                   "the namespace is not being deleted")
             : absl::OkStatus();
}

}  // namespace

absl::StatusOr<api::AbandonResponse> AbandonIn(
    Cluster& cluster, const api::AbandonRequest& request,
    const std::stop_token& stop) {
  if (!request.finalizer().starts_with("trimtab.io/")) {
    return absl::InvalidArgumentError(
        "only a finalizer under trimtab.io/ can be abandoned");
  }
  const bool all = !request.label_selector().empty();
  if (all && request.finalizer() != kube::kProtectionFinalizer) {
    return absl::InvalidArgumentError(
        "a selector is only for the finalizer of protected children");
  }
  if (!request.names().empty())
    ABSL_RETURN_IF_ERROR(CheckTerminating(cluster, request.namespace_(), stop));
  api::ListRequest list;
  *list.mutable_query()->mutable_kind() = request.kind();
  list.mutable_query()->set_namespace_(request.namespace_());
  list.mutable_query()->set_label_selector(request.label_selector());
  list.mutable_query()->add_fields("/metadata/finalizers");
  list.mutable_query()->add_fields("/metadata/deletionTimestamp");
  api::AbandonResponse response;
  ABSL_RETURN_IF_ERROR(ListAll(
      cluster, list, stop, [&](const std::string& text) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(const json::Value object, json::Parse(text));
        const json::Value& metadata = json::At(object, {"metadata"});
        json::Array finalizers = json::ArrayAt(metadata, {"finalizers"});
        const auto* ours =
            absl::c_find(finalizers, json::Value(request.finalizer()));
        if (ours == finalizers.end()) return absl::OkStatus();
        const std::string_view name = json::StringAt(metadata, {"name"});
        const std::string_view ns = json::StringAt(metadata, {"namespace"});
        if (!all && (!absl::c_linear_search(request.names(), name) ||
                     json::StringAt(metadata, {"deletionTimestamp"}).empty())) {
          response.add_held(kube::QualifiedName(ns, name));
          return absl::OkStatus();
        }
        finalizers.erase(ours);
        json::Value patch;
        json::Ensure(patch, {"metadata", "finalizers"}) = std::move(finalizers);
        api::WriteRequest release;
        api::Write& write = *release.add_writes();
        write.set_verb(api::Write::VERB_MERGE_PATCH);
        *write.mutable_kind() = request.kind();
        write.set_namespace_(ns);
        write.set_name(name);
        write.set_body(json::Serialize(patch));
        write.mutable_preconditions()->set_resource_version(
            json::StringAt(metadata, {"resourceVersion"}));
        return WriteOne(cluster, release, stop).status();
      }));
  return response;
}

}  // namespace trimtab::cluster
