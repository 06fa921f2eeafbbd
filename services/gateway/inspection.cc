#include "services/gateway/inspection.h"

#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/cluster/membership.h"
#include "libs/json/json.h"
#include "libs/kube/kind_names.h"

namespace trimtab::gateway {
namespace {

constexpr absl::Duration kProbeTimeout = absl::Seconds(3);
constexpr int kMaxSurveyed = 100'000;

json::Value Outline(const kube::Resource& resource, const json::Value& item) {
  const json::Value& source = json::At(item, {"metadata"});
  json::Value metadata;
  for (const char* field :
       {"name", "namespace", "uid", "resourceVersion", "deletionTimestamp"}) {
    if (const json::Value& value = json::At(source, {field}); !value.is_null())
      json::Ensure(metadata, {field}) = value;
  }
  for (const char* field : {"labels", "annotations"}) {
    for (const auto& [key, value] : json::ObjectAt(source, {field})) {
      if (key.starts_with("trimtab.io/"))
        json::Ensure(metadata, {field, key}) = value;
    }
  }
  return {{"apiVersion", resource.api_version},
          {"kind", resource.kind},
          {"metadata", metadata}};
}

// `path` ends in a query.
absl::Status Collect(Site& site, const kube::Resource& resource,
                     const std::string& path, const std::stop_token& stop,
                     v1::SurveyResponse& response) {
  const std::string selector =
      kube::Escape(absl::StrCat(cluster::kHubLabel, "=", site.hub_name()));
  std::string next;
  do {
    ABSL_ASSIGN_OR_RETURN(
        const std::string body,
        site.client().Send(
            {.path = absl::StrCat(path, "&labelSelector=", selector,
                                  "&continue=", kube::Escape(next)),
             .accept = "application/"
                       "json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
                       "application/json",
             .timeout = absl::Seconds(15)},
            stop));
    ABSL_ASSIGN_OR_RETURN(const json::Value page, json::Parse(body));
    for (const json::Value& item : json::ArrayAt(page, {"items"})) {
      if (response.objects_size() == kMaxSurveyed)
        return absl::ResourceExhaustedError(
            "a survey stops at 100,000 objects");
      response.add_objects(json::Serialize(Outline(resource, item)));
    }
    next = json::StringAt(page, {"metadata", "continue"});
  } while (!next.empty());
  return absl::OkStatus();
}

absl::StatusOr<v1::SurveyResponse> SurveyAll(Site& site,
                                             const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const auto resources,
                        kube::ListableResources(site.client(), stop));
  v1::SurveyResponse response;
  // Events are many and never copies; endpoints carry their Service's labels.
  std::set<std::string> skipped = {
      "events.", "events.events.k8s.io", "endpoints.",
      "endpointslices.discovery.k8s.io", "componentstatuses."};
  for (const kube::Resource& resource : resources) {
    if (!skipped
             .insert(absl::StrCat(resource.plural, ".",
                                  kube::GroupOf(resource.api_version)))
             .second ||
        resource.api_version.starts_with("metrics.k8s.io/")) {
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(const std::string path, resource.Path(""));
    absl::Status status =
        Collect(site, resource, path + "?limit=2000", stop, response);
    if (absl::IsCancelled(status)) return status;
    if (!status.ok())
      response.add_failures(
          absl::StrCat(resource.kind, ": ", status.message()));
  }
  return response;
}

// That a version is not served does not mean that the kind has no objects.
absl::StatusOr<std::shared_ptr<const kube::Resource>> InAnyVersion(
    Site& site, const v1::Kind& kind, const std::stop_token& stop) {
  auto asked = site.cluster().Resolve(kind, stop);
  if (!absl::IsFailedPrecondition(asked.status())) return asked;
  ABSL_ASSIGN_OR_RETURN(const auto resources,
                        kube::ListableResources(site.client(), stop));
  for (const kube::Resource& resource : resources) {
    if (resource.kind == kind.kind() && kube::GroupOf(resource.api_version) ==
                                            kube::GroupOf(kind.api_version()))
      return std::make_shared<const kube::Resource>(resource);
  }
  return asked;
}

}  // namespace

absl::StatusOr<v1::ProbeResponse> ProbeMember(Sites& sites,
                                              const std::string& name,
                                              const std::stop_token& stop) {
  v1::ProbeResponse response;
  const auto unwell = [&](const absl::Status& status) {
    response.set_health(absl::IsFailedPrecondition(status) ||
                                absl::IsPermissionDenied(status)
                            ? v1::ProbeResponse::HEALTH_MISCONFIGURED
                            : v1::ProbeResponse::HEALTH_UNREACHABLE);
    response.set_message(status.message());
    return response;
  };
  const auto site = sites.Refresh(name);
  if (absl::IsFailedPrecondition(site.status())) return unwell(site.status());
  ABSL_RETURN_IF_ERROR(site.status());
  // Between them, they use the right to impersonate and the right to read.
  const kube::Request requests[] = {
      {.path = "/readyz",
       .impersonate =
           cluster::UserOnMember((*site)->hub_name(), {"kube-system", "probe"}),
       .timeout = kProbeTimeout},
      {.path = "/version", .timeout = kProbeTimeout},
      {.path = "/api/v1/namespaces/kube-system", .timeout = kProbeTimeout}};
  const auto answers = (*site)->client().SendAll(requests, stop);
  for (const auto& answer : answers) {
    if (!answer.ok()) return unwell(answer.status());
  }
  response.set_health(v1::ProbeResponse::HEALTH_READY);
  response.set_kubernetes_version(json::StringAt(
      json::Parse(*answers[1]).value_or(nullptr), {"gitVersion"}));
  response.set_cluster_id(json::StringAt(
      json::Parse(*answers[2]).value_or(nullptr), {"metadata", "uid"}));
  return response;
}

absl::StatusOr<v1::SurveyResponse> SurveyMember(
    Site& site, const v1::SurveyRequest& request, const std::stop_token& stop) {
  if (!request.has_kind()) return SurveyAll(site, stop);
  ABSL_ASSIGN_OR_RETURN(const auto resource,
                        InAnyVersion(site, request.kind(), stop));
  // This checks the name, and that the namespace fits the kind.
  ABSL_RETURN_IF_ERROR(
      resource->Path(request.namespace_(), request.name()).status());
  ABSL_ASSIGN_OR_RETURN(const std::string path,
                        resource->Path(request.namespace_()));
  const std::string name = absl::StrReplaceAll(
      request.name(), {{"\\", "\\\\"}, {",", "\\,"}, {"=", "\\="}});
  v1::SurveyResponse response;
  ABSL_RETURN_IF_ERROR(Collect(
      site, *resource,
      absl::StrCat(path,
                   "?fieldSelector=", kube::Escape("metadata.name=" + name)),
      stop, response));
  return response;
}

}  // namespace trimtab::gateway
