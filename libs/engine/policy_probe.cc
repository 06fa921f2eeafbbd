#include "libs/engine/policy_probe.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/spec.h"

namespace trimtab::engine {

absl::Status CheckImpersonationPolicy(cluster::Cluster& cluster,
                                      const std::string& kind,
                                      const std::string& ns,
                                      std::string_view spec,
                                      const std::stop_token& stop) {
  cluster::api::WriteRequest request;
  cluster::api::Write& write = *request.add_writes();
  write.set_verb(cluster::api::Write::VERB_APPLY);
  *write.mutable_kind() = cluster::MakeKind(kApiVersion, kind);
  write.set_namespace_(ns);
  write.set_name(kPolicyProbe);
  write.set_field_manager(kPolicyProbe);
  write.set_dry_run(true);
  write.set_body(absl::StrCat(R"({"metadata":{"name":")", kPolicyProbe,
                              R"("},"kind":")", kind, R"(","apiVersion":")",
                              kApiVersion, R"(","spec":)", spec, "}"));
  const absl::Status answer =
      cluster::WriteOne(cluster, request, stop).status();
  if (absl::IsPermissionDenied(answer) &&
      absl::StrContains(answer.message(),
                        "may not impersonate the ServiceAccount")) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "no ", kind,
      " acts as an account until the ValidatingAdmissionPolicy "
      "trimtab-impersonation and its binding are seen to work: ",
      answer.ok() ? "they let a trial through; install the chart again"
                  : answer.message()));
}

}  // namespace trimtab::engine
