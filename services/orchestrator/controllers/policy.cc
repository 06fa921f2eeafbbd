#include "services/orchestrator/controllers/policy.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "services/orchestrator/controllers/controllers.h"

namespace trimtab::orchestrator::controllers {

absl::Status CheckImpersonationPolicy(cluster::Cluster& cluster,
                                      const std::stop_token& stop) {
  // The chart's role lets the orchestrator create this name and no other.
  constexpr char kProbe[] = "trimtab-policy-probe";
  cluster::api::WriteRequest request;
  cluster::api::Write& write = *request.add_writes();
  write.set_verb(cluster::api::Write::VERB_APPLY);
  *write.mutable_kind() = cluster::MakeKind(kApiVersion, "Controller");
  write.set_name(kProbe);
  write.set_field_manager(kProbe);
  write.set_dry_run(true);
  write.set_body(absl::StrCat(R"({"metadata":{"name":")", kProbe,
                              R"("},"kind":"Controller","apiVersion":")",
                              kApiVersion, R"(","spec":{
      "parent":{"apiVersion":"v1","kind":"ConfigMap"},
      "reconciler":{"address":"localhost:1"},
      "serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"}}})"));
  const absl::Status answer =
      cluster::WriteOne(cluster, request, stop).status();
  if (absl::IsPermissionDenied(answer) &&
      absl::StrContains(answer.message(),
                        "may not impersonate the ServiceAccount")) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "no Controller starts until the ValidatingAdmissionPolicy "
      "trimtab-impersonation and its "
      "binding are seen to work: ",
      answer.ok() ? "they let a trial through; install the chart again"
                  : answer.message()));
}

}  // namespace trimtab::orchestrator::controllers
