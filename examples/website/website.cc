#include "examples/website/website.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "libs/json/fields.h"
#include "libs/json/scan.h"

namespace trimtab::example {

namespace v1 = orchestrator::v1;

// Values are put in as the JSON that they came as.
absl::Status Website(const v1::ReconcileRequest& request,
                     v1::ReconcileResponse& reply) {
  ABSL_ASSIGN_OR_RETURN(const json::Members parent,
                        json::ScanObject(request.parent()));
  ABSL_ASSIGN_OR_RETURN(const json::Members metadata,
                        json::ScanObject(parent.Find("metadata")));
  ABSL_ASSIGN_OR_RETURN(const json::Members spec,
                        json::ScanObject(parent.Find("spec")));
  const std::string_view name = metadata.Find("name");
  const std::string labels =
      absl::StrCat(R"({"example.trimtab.io/website":)", name, "}");
  reply.set_complete(true);
  reply.add_children()->set_object(absl::Substitute(
      R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":$0},"data":{"index.html":$1}})",
      name, spec.Find("content")));
  reply.add_children()->set_object(absl::Substitute(
      R"({"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":$0},"spec":{"replicas":$1,)"
      R"("selector":{"matchLabels":$2},"template":{"metadata":{"labels":$2},"spec":{"containers":[{"name":"web",)"
      R"("image":$3,"ports":[{"containerPort":80}],"volumeMounts":[{"name":"content",)"
      R"("mountPath":"/usr/share/nginx/html"}]}],"volumes":[{"name":"content","configMap":{"name":$0}}]}}}})",
      name, spec.Find("replicas"), labels, spec.Find("image")));
  std::string status = R"({"readyReplicas":0)";
  for (const std::string& child : request.children()) {
    for (const std::string& ready :
         json::ScalarsAt(child, {"status", "readyReplicas"})) {
      status = R"({"readyReplicas":)" + ready;
    }
  }
  if (spec.Find("expose") == "true") {
    reply.add_children()->set_object(absl::Substitute(
        R"({"apiVersion":"v1","kind":"Service","metadata":{"name":$0},"spec":{"selector":$1,"ports":[{"port":80}]}})",
        name, labels));
    absl::StrAppend(&status, R"(,"url":"http://)", metadata.FindString("name"),
                    ".", metadata.FindString("namespace"), ".svc\"");
  }
  reply.set_status(status + "}");
  return absl::OkStatus();
}

}  // namespace trimtab::example
