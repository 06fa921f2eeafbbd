#include "integration_tests/rig/rpc.h"

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"

namespace trimtab::rig {
namespace {

const std::string& SupervisorToken() {
  static const std::string token = [] {
    CHECK_OK(TheSuite().plane().Apply(R"(
{apiVersion: v1, kind: ServiceAccount, metadata: {name: supervisor, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: supervisor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: default, name: supervisor}]
)"));
    return TheSuite()
        .plane()
        .Token({"default", "supervisor"}, "trimtab")
        .value();
  }();
  return token;
}

}  // namespace

absl::StatusOr<json::Value> Rpc(const std::string& process,
                                const std::string& method,
                                const std::string& token,
                                const json::Value& request) {
  os::Command command{{"grpcurl", "-cacert", TheSuite().ca_file(),
                       "-emit-defaults", "-d", "@", "-max-time",
                       absl::StrContains(method, "/Watch") ? "2" : "60"}};
  if (!token.empty())
    command.arguments.insert(command.arguments.end(),
                             {"-H", "authorization: Bearer " + token});
  command.arguments.insert(command.arguments.end(),
                           {AddressOf(process), method});
  ABSL_ASSIGN_OR_RETURN(const os::Outcome outcome,
                        os::Run(command, json::Serialize(request)));
  if (!outcome.output.empty()) {
    return json::Parse(outcome.output.substr(0, outcome.output.find("\n{")));
  }
  // grpcurl exits with 64 plus the status code.
  return absl::Status(outcome.exit_code > 64 ? static_cast<absl::StatusCode>(
                                                   outcome.exit_code - 64)
                                             : absl::StatusCode::kUnavailable,
                      outcome.error);
}

absl::StatusOr<json::Value> Orchestrate(const std::string& method,
                                        const json::Value& request,
                                        const std::string& process) {
  return Rpc(process, "trimtab.orchestrator.v1.Orchestrator/" + method,
             SupervisorToken(), request);
}

json::Value InfoOf(const std::string& controller, const std::string& process) {
  const json::Value list =
      Orchestrate("ListControllers", json::Object(), process).value_or(nullptr);
  for (const json::Value& info : json::ArrayAt(list, {"controllers"})) {
    if (json::StringAt(info, {"name"}) == controller) return info;
  }
  return nullptr;
}

void AwaitRest(const std::string& controller, const std::string& process) {
  const auto metric = [&](const char* name) {
    return Metric(process, absl::StrCat("trimtab_controller_", name,
                                        "{controller=\"", controller, "\"}"));
  };
  ASSERT_EVENTUALLY(metric("healthy") * Metric(process, "trimtab_leader"), 1);
  ASSERT_EVENTUALLY(metric("busy_parents"), 0);
  ASSERT_EVENTUALLY(
      Orchestrate("Trigger", json::Object{{"controller", controller}}, process)
          .status(),
      absl::OkStatus());
  ASSERT_EVENTUALLY(metric("busy_parents"), 0);
}

}  // namespace trimtab::rig
