#include "benchmarks/census.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "benchmarks/workloads.h"
#include "libs/json/fields.h"
#include "libs/os/wait.h"

namespace trimtab::bench {
namespace {

api::Kind CensusKind() {
  return cluster::MakeKind("bench.trimtab.io/v1", "Census");
}

}  // namespace

absl::Status CreateCensus(Lab& lab, const std::string& name,
                          const std::string& selector) {
  return lab.Write(1, [&](int) {
    return MakeWrite(
        api::Write::VERB_CREATE, CensusKind(), kNamespace, name,
        absl::Substitute(
            R"({"apiVersion":"bench.trimtab.io/v1","kind":"Census","spec":{"selector":"$1"},
                       "metadata":{"name":"$0","labels":{"bench.trimtab.io/operator":"$0"}}})",
            name, selector));
  });
}

absl::Status StartCensusController(Lab& lab, const std::string& name,
                                   const api::Kind& related) {
  ABSL_RETURN_IF_ERROR(lab.suite().StartReconciler(
      name, {kNamespace, "default"},
      {{lab.suite().root() + "/benchmarks/reconciler"}}));
  ABSL_ASSIGN_OR_RETURN(const std::string address, lab.folder().Address(name));
  std::string kinds = R"({"apiVersion":"v1","kind":"Pod"})";
  if (related.kind() != "Pod")
    absl::SubstituteAndAppend(&kinds, R"(,{"apiVersion":"$0","kind":"$1"})",
                              related.api_version(), related.kind());
  return lab.Write(1, [&](int) {
    return MakeWrite(
        api::Write::VERB_CREATE,
        cluster::MakeKind("trimtab.io/v1alpha1", "Controller"), "", name,
        absl::Substitute(
            R"({"apiVersion":"trimtab.io/v1alpha1","kind":"Controller","metadata":{"name":"$0"},"spec":{
                       "parent":{"apiVersion":"bench.trimtab.io/v1","kind":"Census","labelSelector":"bench.trimtab.io/operator=$0"},
                       "related":[$1],"reconciler":{"address":"$2"},
                       "serviceAccount":{"namespace":"bench","name":"default"}}})",
            name, kinds, address));
  });
}

absl::StatusOr<std::string> AwaitCensuses(Lab& lab) {
  api::ListRequest request;
  *request.mutable_query()->mutable_kind() = CensusKind();
  std::string counts;
  ABSL_RETURN_IF_ERROR(os::Eventually(absl::Minutes(10), [&] {
    counts.clear();
    return cluster::ListAll(
        lab.admin(), request, {}, [&](const std::string& text) {
          const auto pods = json::ScalarsAt(text, {"status", "pods"});
          if (pods.empty())
            return absl::UnavailableError("not counted: " + text);
          absl::StrAppend(&counts, pods[0], " ");
          return absl::OkStatus();
        });
  }));
  return counts;
}

absl::Status ClearCensuses(Lab& lab) {
  return lab.plane()
      .Kubectl({"delete", "controllers,censuses", "--all", "--namespace",
                kNamespace, "--wait=false"})
      .status();
}

}  // namespace trimtab::bench
