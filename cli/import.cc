// trimtab import kubefed -f FILE
#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "cli/kubefed.h"
#include "cli/manifests.h"
#include "cli/session.h"

namespace trimtab::cli {
namespace {

struct Options {
  std::vector<std::string> files;
  std::string cluster_account = "default/deployer";
  ImportOptions import;
};

absl::Status Run(Options options) {
  const std::pair<std::string, std::string> account =
      absl::StrSplit(options.cluster_account, absl::MaxSplits('/', 1));
  if (!kube::IsDnsLabel(account.first) || !kube::IsDnsSubdomain(account.second))
    return absl::InvalidArgumentError("--cluster-account is NAMESPACE/ACCOUNT");
  if (!kube::IsDnsSubdomain(options.import.service_account))
    return absl::InvalidArgumentError(
        "--service-account is the name of an account, without a namespace");
  options.import.cluster_account = {account.first, account.second};
  ABSL_ASSIGN_OR_RETURN(const auto objects, ReadManifests(options.files));
  ABSL_ASSIGN_OR_RETURN(const Imported imported,
                        ImportKubeFed(objects, options.import));
  for (const std::string& note : imported.notes)
    std::cerr << "Note: " << Printable(note) << "\n";
  return PrintManifests(imported.objects);
}

}  // namespace

void AddImport(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags kubefed =
      program
          .Subcommand(
              "import",
              "Convert another system's manifests, without reaching a cluster")
          .Subcommand("kubefed",
                      "Print Propagations and MemberClusters for Federated "
                      "objects and KubeFedClusters");
  ImportOptions& import = options->import;
  kubefed.Add("-f,--filename", options->files,
              "A YAML or JSON file, a folder of them, or -; may be repeated");
  kubefed.Add("--service-account", import.service_account,
              "The account of each Propagation, in its own namespace");
  kubefed.Add("--cluster-account", options->cluster_account,
              "NAMESPACE/ACCOUNT of each ClusterPropagation");
  kubefed.Add(
      "--namespace-scoped", import.namespace_scoped,
      "KubeFed served one namespace, so objects need no FederatedNamespace");
  kubefed.Add("-n,--namespace", import.ns, "For objects that name none");
  kubefed.Add("--hub-name", import.hub_name, "How members know this hub");
  kubefed.Add("--suite-namespace", import.suite_namespace,
              "Where Trimtab is installed");
  commands.push_back({kubefed, [=] { return Run(*options); }});
}

}  // namespace trimtab::cli
