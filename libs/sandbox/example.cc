#include "libs/sandbox/example.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::sandbox {
namespace {

constexpr char kName[] = "websites";

absl::StatusOr<std::string> Read(const Suite& suite, const std::string& file) {
  return os::ReadFile(suite.root() + "/examples/" + file);
}

// The object in `file`, with the address of `process` at the JSON pointer
// `callee`.
absl::StatusOr<json::Value> Pointed(const Suite& suite, const std::string& file,
                                    std::string_view callee,
                                    const std::string& process) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, Read(suite, file));
  ABSL_ASSIGN_OR_RETURN(auto documents, json::ParseYaml(text));
  ABSL_ASSIGN_OR_RETURN(const std::string address,
                        suite.plane().folder().Address(process));
  json::Ensure(documents.at(0).at_pointer(callee), {"address"}) = address;
  return documents[0];
}

}  // namespace

os::Command PythonProgram(const Suite& suite, const std::string& file) {
  return {{"python", suite.root() + "/" + file},
          {{"PYTHONPATH", suite.root() + "/sdk/python"},
           {"PYTHONDONTWRITEBYTECODE", "1"}}};
}

absl::Status InstallWebsiteKind(const Suite& suite) {
  ABSL_ASSIGN_OR_RETURN(const std::string crd, Read(suite, "website/crd.yaml"));
  ABSL_ASSIGN_OR_RETURN(const std::string rbac,
                        Read(suite, "website/rbac.yaml"));
  return suite.plane().Apply(absl::StrCat(crd, "\n---\n", rbac));
}

absl::Status StartWebsiteReconciler(const Suite& suite,
                                    const std::string& program) {
  os::Command command = PythonProgram(suite, "examples/website/reconciler.py");
  if (!program.empty()) command.arguments = {program};
  return suite.StartReconciler(kName, {"operators", kName}, std::move(command));
}

absl::StatusOr<json::Value> StartPackagedWebsites(const Suite& suite) {
  // Both ends run in the sandbox's folder, whose own path may be too long for a
  // socket.
  constexpr char kAddress[] = "unix:/proc/self/cwd/websites.sock";
  ABSL_RETURN_IF_ERROR(
      suite.StartReconciler(kName, {"operators", kName},
                            {{suite.root() + "/examples/website/reconciler"},
                             {{"TRIMTAB_LISTEN", kAddress}}}));
  ABSL_ASSIGN_OR_RETURN(json::Value controller, WebsiteController(suite));
  json::Ensure(controller, {"spec", "reconciler", "address"}) = kAddress;
  return controller;
}

absl::StatusOr<json::Value> WebsiteController(const Suite& suite) {
  return Pointed(suite, "website/controller.yaml", "/spec/reconciler", kName);
}

absl::Status StartUniqueHosts(const Suite& suite) {
  constexpr char kHook[] = "unique-hosts";
  ABSL_ASSIGN_OR_RETURN(const std::string rbac,
                        Read(suite, "unique_hosts/rbac.yaml"));
  ABSL_RETURN_IF_ERROR(suite.plane().Apply(rbac));
  ABSL_RETURN_IF_ERROR(suite.StartReconciler(
      kHook, {"operators", kHook},
      PythonProgram(suite, "examples/unique_hosts/handler.py")));
  ABSL_ASSIGN_OR_RETURN(
      const json::Value hook,
      Pointed(suite, "unique_hosts/hook.yaml", "/spec/handler", kHook));
  ABSL_RETURN_IF_ERROR(suite.plane().Apply(json::Serialize(hook)));
  return suite.plane()
      .Kubectl({"wait", "--for=condition=Ready", "admissionhook/unique-hosts",
                "--timeout=60s"})
      .status();
}

absl::Status StartDatabases(const Suite& suite) {
  constexpr char kStep[] = "databases";
  const std::string folder = suite.root() + "/examples/database/";
  ControlPlane& plane = suite.plane();
  ABSL_RETURN_IF_ERROR(plane
                           .Kubectl({"apply", "-f", folder + "rbac.yaml", "-f",
                                     folder + "definition.yaml"})
                           .status());
  ABSL_RETURN_IF_ERROR(suite.StartReconciler(
      kStep, {"operators", kStep},
      PythonProgram(suite, "examples/database/reconciler.py")));
  ABSL_ASSIGN_OR_RETURN(const json::Value composition,
                        Pointed(suite, "database/composition.yaml",
                                "/spec/pipeline/0/reconciler", kStep));
  ABSL_RETURN_IF_ERROR(plane.Apply(json::Serialize(composition)));
  return plane
      .Kubectl({"wait", "--for=condition=Offered", "-f",
                folder + "definition.yaml", "--timeout=60s"})
      .status();
}

}  // namespace trimtab::sandbox
