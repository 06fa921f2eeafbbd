#include "libs/sandbox/example.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::sandbox {
namespace {

constexpr char kName[] = "websites";

absl::StatusOr<std::string> Read(const Suite& suite, const std::string& file) {
  return os::ReadFile(suite.root() + "/examples/website/" + file);
}

}  // namespace

absl::Status InstallWebsiteKind(const Suite& suite) {
  ABSL_ASSIGN_OR_RETURN(const std::string crd, Read(suite, "crd.yaml"));
  ABSL_ASSIGN_OR_RETURN(const std::string rbac, Read(suite, "rbac.yaml"));
  return suite.plane().Apply(absl::StrCat(crd, "\n---\n", rbac));
}

absl::Status StartWebsiteReconciler(const Suite& suite,
                                    const std::string& program) {
  os::Command command{
      {"python", suite.root() + "/examples/website/reconciler.py"},
      {{"PYTHONPATH", suite.root() + "/sdk/python"},
       {"PYTHONDONTWRITEBYTECODE", "1"}}};
  if (!program.empty()) command.arguments = {program};
  return suite.StartReconciler(kName, {"operators", kName}, std::move(command));
}

absl::StatusOr<json::Value> WebsiteController(const Suite& suite) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, Read(suite, "controller.yaml"));
  ABSL_ASSIGN_OR_RETURN(auto documents, json::ParseYaml(text));
  ABSL_ASSIGN_OR_RETURN(const std::string address,
                        suite.plane().folder().Address(kName));
  json::Ensure(documents.at(0), {"spec", "reconciler", "address"}) = address;
  return documents[0];
}

}  // namespace trimtab::sandbox
