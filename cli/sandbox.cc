// trimtab sandbox up|down|env
#include <iostream>
#include <map>
#include <memory>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/command.h"
#include "cli/membership.h"
#include "libs/os/file.h"
#include "libs/sandbox/example.h"
#include "libs/sandbox/members.h"

namespace trimtab::cli {
namespace {

// In the order in which they need each other.
constexpr const char* kServices[] = {"certificates", "gateway", "orchestrator",
                                     "admission", "federation"};

struct Options {
  std::string folder;
  int members = 0;
  std::string env_command = "trimtab sandbox env";
};

std::string DefaultFolder() {
  if (std::string chosen = os::Environment("TRIMTAB_SANDBOX"); !chosen.empty())
    return chosen;
  const std::string state = os::Environment("XDG_STATE_HOME");
  return (state.empty() ? os::Environment("HOME") + "/.local/state" : state) +
         "/trimtab/sandbox";
}

void Step(std::string_view what) {
  std::cout << "==> " << what << "\n" << std::flush;
}

// Returns the Controller of Websites.
absl::StatusOr<json::Value> StartExamples(const sandbox::Suite& suite) {
  if (sandbox::IsPackage(suite.root())) {
    Step("Starting the Website reconciler, and creating a Website");
    return sandbox::StartPackagedWebsites(suite);
  }
  Step("Starting examples/unique_hosts/handler.py, an admission hook");
  ABSL_RETURN_IF_ERROR(sandbox::StartUniqueHosts(suite));
  Step("Starting examples/database/reconciler.py, a Composition's step");
  ABSL_RETURN_IF_ERROR(sandbox::StartDatabases(suite));
  Step("Starting examples/website/reconciler.py, and creating a Website");
  ABSL_RETURN_IF_ERROR(sandbox::StartWebsiteReconciler(suite));
  return sandbox::WebsiteController(suite);
}

absl::Status ShowWebsite(const sandbox::Suite& suite) {
  sandbox::ControlPlane& plane = suite.plane();
  // A second `up` keeps what the user has made of it.
  if (!plane.Kubectl({"get", "website/hello"}).ok()) {
    ABSL_RETURN_IF_ERROR(
        plane
            .Kubectl({"apply", "-f",
                      suite.root() + "/examples/website/website.yaml"})
            .status());
  }
  absl::Status ready = plane
                           .Kubectl({"wait", "--for=condition=Ready",
                                     "website/hello", "--timeout=60s"})
                           .status();
  ABSL_ASSIGN_OR_RETURN(
      const std::string parent,
      plane.Kubectl(
          {"get", "admissionhooks,controllers,websites", "-o", "wide"}));
  ABSL_ASSIGN_OR_RETURN(const std::string children,
                        plane.Kubectl({"get", "configmaps,deployments,services",
                                       "-l", "trimtab.io/parent=hello"}));
  std::cout << "\n" << parent << "\n" << children << "\n";
  return ready;
}

absl::Status ShowPropagation(const sandbox::Suite& suite, int count) {
  sandbox::ControlPlane& hub = suite.plane();
  const std::string example = suite.root() + "/examples/propagation/";
  ABSL_RETURN_IF_ERROR(
      hub.Kubectl({"apply", "-f", example + "account.yaml"}).status());
  ABSL_ASSIGN_OR_RETURN(
      const auto session,
      Session::Open({.kubectl = {.kubeconfig = hub.kubeconfig()}}));
  for (int i = 1; i <= count; ++i) {
    const std::string name = sandbox::MemberName(i);
    ABSL_RETURN_IF_ERROR(sandbox::StartMember(hub, name).status());
    // A second `up` keeps what the user has made of it.
    if (hub.Kubectl({"get", "membercluster", name}).ok()) continue;
    ABSL_RETURN_IF_ERROR(Join(*session, {.member = {name},
                                         .labels = {"env=sandbox"},
                                         .grants = {"default/deployer"}})
                             .status());
  }
  if (!hub.Kubectl({"get", "propagation/greeting"}).ok())
    ABSL_RETURN_IF_ERROR(
        hub.Kubectl({"apply", "-f", example + "propagation.yaml"}).status());
  ABSL_RETURN_IF_ERROR(hub.Kubectl({"wait", "--for=condition=Ready",
                                    "memberclusters", "--all", "--timeout=60s"})
                           .status());
  // The user may have changed it, so the table says how it stands.
  hub.Kubectl({"wait", "--for=condition=Ready", "propagation/greeting",
               "--timeout=20s"})
      .IgnoreError();
  ABSL_ASSIGN_OR_RETURN(const std::string table,
                        hub.Kubectl({"get", "memberclusters,propagations"}));
  std::cout << "\n" << table << "\n";
  return absl::OkStatus();
}

absl::Status Up(const Options& options) {
  if (options.members > 9)
    return absl::InvalidArgumentError("--members is at most 9");
  ABSL_ASSIGN_OR_RETURN(const std::string root, sandbox::FindRoot());
  ABSL_ASSIGN_OR_RETURN(const auto folder,
                        sandbox::Folder::Open(options.folder, true));
  Step("Starting etcd and kube-apiserver on " + folder.host());
  ABSL_ASSIGN_OR_RETURN(const auto plane,
                        sandbox::ControlPlane::Start(folder, {}));
  Step("Installing the chart and the Website kind");
  ABSL_ASSIGN_OR_RETURN(
      const auto suite,
      sandbox::Suite::Install(*plane, root, sandbox::Suite::Tls::kEnrolled));
  ABSL_RETURN_IF_ERROR(sandbox::InstallWebsiteKind(suite));
  Step("Starting kube-controller-manager and the services");
  ABSL_RETURN_IF_ERROR(plane->StartControllerManager());
  for (const char* service : kServices)
    ABSL_RETURN_IF_ERROR(suite.Start({service}));
  ABSL_ASSIGN_OR_RETURN(const json::Value controller, StartExamples(suite));
  ABSL_RETURN_IF_ERROR(plane->Apply(json::Serialize(controller)));
  ABSL_RETURN_IF_ERROR(ShowWebsite(suite));
  const int members =
      std::max(options.members, static_cast<int>(folder.InnerNames().size()));
  if (members > 0) {
    Step("Starting and joining the members, and creating a Propagation");
    ABSL_RETURN_IF_ERROR(ShowPropagation(suite, members));
  }
  std::cout
      << "The sandbox has no node, so its pods stay Pending. Logs are in "
      << folder.Path("logs") << ".\n\nTry:\n  eval \"$(" << options.env_command
      << ")\"\n"
      << R"(  kubectl delete configmap hello; kubectl get configmap hello   # it is back
  kubectl patch website hello --type merge -p '{"spec":{"expose":false}}'
  kubectl get services                                          # hello has gone
)";
  if (members > 0)
    std::cout << "  kubectl --context member-1 get configmap greeting -o "
                 "yaml\n  trimtab status\n";
  return absl::OkStatus();
}

absl::Status Down(const Options& options) {
  if (!sandbox::Folder::Exists(options.folder)) {
    std::cout << "There is no sandbox in " << options.folder << ".\n";
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const auto folder,
                        sandbox::Folder::Open(options.folder, true));
  ABSL_RETURN_IF_ERROR(folder.Destroy());
  std::cout << "The sandbox is stopped, and its data removed.\n";
  return absl::OkStatus();
}

absl::Status PrintEnvironment(const Options& options) {
  if (!sandbox::Folder::Exists(options.folder)) {
    return absl::NotFoundError("there is no sandbox in " + options.folder +
                               ": bring one up first");
  }
  ABSL_ASSIGN_OR_RETURN(const auto folder,
                        sandbox::Folder::Open(options.folder, true));
  std::map<std::string, std::string> settings = {
      {"KUBECONFIG", folder.Path("kubeconfig")},
      {"TRIMTAB_SANDBOX", options.folder}};
  ABSL_ASSIGN_OR_RETURN(settings["TRIMTAB_CA"], sandbox::SaveTrust(folder));
  for (const char* service : kServices) {
    ABSL_ASSIGN_OR_RETURN(settings["TRIMTAB_" + absl::AsciiStrToUpper(service)],
                          folder.Address(service));
  }
  for (const auto& [name, value] : settings) {
    std::cout << "export " << name << "='"
              << absl::StrReplaceAll(value, {{"'", R"('\'')"}}) << "'\n";
  }
  return absl::OkStatus();
}

}  // namespace

void AddSandbox(serving::Flags& program, Commands& commands) {
  const auto options =
      std::make_shared<Options>(Options{.folder = DefaultFolder()});
  serving::Flags sandbox = program.Subcommand(
      "sandbox", "A real Kubernetes and the suite, on loopback");
  sandbox.Add("--dir", options->folder,
              "Where it keeps its data; also $TRIMTAB_SANDBOX");
  serving::Flags up = sandbox.Subcommand(
      "up", "Start it, or restart the suite and the example in it");
  up.Add("--members", options->members,
         "Also start so many member clusters, and join them");
  up.Add("--env-command", options->env_command,
         "What to tell the user to run next");
  commands.push_back({up, [=] { return Up(*options); }});
  commands.push_back({sandbox.Subcommand("down", "Stop it and remove its data"),
                      [=] { return Down(*options); }});
  commands.push_back(
      {sandbox.Subcommand("env", "Print shell settings that point at it"),
       [=] { return PrintEnvironment(*options); }});
}

}  // namespace trimtab::cli
