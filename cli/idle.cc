// trimtab idle SERVICE
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/command.h"
#include "cli/session.h"
#include "cli/summary.h"
#include "libs/engine/marks.h"
#include "libs/engine/readiness.h"
#include "libs/json/yaml.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

using engine::Kind;

constexpr char kIdler[] = "trimtab-idler";
constexpr char kIdlerObjects[] = R"(
{apiVersion: v1, kind: ServiceAccount, metadata: {name: trimtab-idler}, automountServiceAccountToken: false}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: trimtab-idler}
rules:
  - {apiGroups: [""], resources: [services], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [list, watch]}
  - {apiGroups: [""], resources: [replicationcontrollers/scale], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale, replicasets/scale, statefulsets/scale], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: trimtab-idler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trimtab-idler}
subjects: [{kind: ServiceAccount, name: trimtab-idler}]
)";

struct Options {
  SessionOptions session;
  std::string service;
  std::string account = kIdler;
  bool dry_run = false;
  absl::Duration timeout = absl::Minutes(1);
};

// The running workloads whose pods the Service would select, with their sizes.
absl::StatusOr<json::Array> TargetsOf(Session& session,
                                      const json::Value& service) {
  const engine::ObjectId id = engine::ObjectId::Of(service);
  const json::Value& labels = json::At(service, {"spec", "selector"});
  if (json::IsEmpty(labels))
    return absl::FailedPreconditionError(id.ToString() + " has no selector");
  ABSL_ASSIGN_OR_RETURN(
      const auto selector,
      engine::ReadSelector(json::Object{{"matchLabels", labels}}));
  json::Array targets;
  for (const Kind& kind : {Kind{"apps/v1", "Deployment"},
                           {"apps/v1", "ReplicaSet"},
                           {"apps/v1", "StatefulSet"},
                           {"v1", "ReplicationController"}}) {
    ABSL_ASSIGN_OR_RETURN(const auto workloads, session.List(kind, id.ns));
    for (const json::Value& workload : workloads) {
      const int64_t replicas = json::IntAt(workload, {"spec", "replicas"});
      const json::Value& owner = engine::ControllerOf(workload);
      if (replicas == 0 || json::StringAt(owner, {"kind"}) == "Deployment" ||
          !selector.Matches(
              engine::LabelsOf(json::At(workload, {"spec", "template"}))))
        continue;
      if (owner.is_object()) {
        return absl::FailedPreconditionError(absl::StrCat(
            engine::ObjectId::Of(workload).ToString(), " belongs to ",
            json::StringAt(owner, {"kind"}), " ",
            json::StringAt(owner, {"name"}),
            ", which would scale it up again. Name that in an IdledService"));
      }
      json::Object target = kind.ToJson();
      target["name"] = json::At(workload, {"metadata", "name"});
      target["replicas"] = replicas;
      targets.push_back(std::move(target));
    }
  }
  if (targets.empty())
    return absl::FailedPreconditionError("no running workload is behind " +
                                         id.ToString());
  return targets;
}

absl::Status MakeIdler(Session& session, const std::string& ns) {
  ABSL_ASSIGN_OR_RETURN(auto objects, json::ParseYaml(kIdlerObjects));
  bool known = false;
  for (json::Value& object : objects) {
    json::Ensure(object, {"metadata", "namespace"}) = ns;
    const absl::Status status =
        session.Send(cluster::api::Write::VERB_CREATE, object);
    if (absl::IsAlreadyExists(status)) {
      known = true;
      continue;
    }
    // An editor may not make a Role, even one that an administrator has made.
    if (known && absl::IsPermissionDenied(status)) continue;
    ABSL_RETURN_IF_ERROR(status)
        << "or name an account that may scale, with --service-account";
  }
  return absl::OkStatus();
}

std::string ToText(const json::Value& report) {
  std::string text;
  for (const json::Value& target : json::ArrayAt(report, {"targets"})) {
    absl::StrAppend(
        &text, Cell(target, "kind"), " ", Cell(target, "name"),
        json::BoolAt(report, {"dryRun"}) ? " would be idled" : " is idle",
        ", and wakes to ", Cell(target, "replicas"), ".\n");
  }
  return text;
}

absl::Status Idle(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  const std::string& ns = session->client().config().ns;
  const std::string name(absl::StripPrefix(options.service, "service/"));
  const Kind kind{engine::kApiVersion, "IdledService"};
  // One that exists has the sizes from before.
  absl::StatusOr<json::Value> idled = session->Get(kind, ns, name);
  if (idled.ok() && engine::Holds(*idled, "Ready")) {
    ABSL_ASSIGN_OR_RETURN(const json::Value service,
                          session->Get({"v1", "Service"}, ns, name));
    if (TargetsOf(*session, service).ok())
      return absl::FailedPreconditionError(
          "it has been scaled up since it was idled: delete its IdledService, "
          "and idle it again");
  }
  if (absl::IsNotFound(idled.status())) {
    ABSL_ASSIGN_OR_RETURN(const json::Value service,
                          session->Get({"v1", "Service"}, ns, name));
    ABSL_ASSIGN_OR_RETURN(json::Array targets, TargetsOf(*session, service));
    idled = kind.ToJson();
    json::Ensure(*idled, {"metadata"}) = {{"namespace", ns}, {"name", name}};
    json::Ensure(*idled, {"spec"}) = {{"serviceAccountName", options.account},
                                      {"targets", std::move(targets)}};
    if (!options.dry_run) {
      if (options.account == kIdler)
        ABSL_RETURN_IF_ERROR(MakeIdler(*session, ns));
      ABSL_RETURN_IF_ERROR(
          session->Send(cluster::api::Write::VERB_CREATE, *idled));
    }
  }
  ABSL_RETURN_IF_ERROR(idled.status());

  bool woken = false;
  ABSL_RETURN_IF_ERROR(os::Eventually(options.timeout, [&]() -> absl::Status {
    if (options.dry_run) return absl::OkStatus();
    const auto now = session->Get(kind, ns, name);
    woken = absl::IsNotFound(now.status());
    if (!now.ok()) return woken ? absl::OkStatus() : now.status();
    if (engine::Holds(*now, "Ready")) return absl::OkStatus();
    return absl::UnavailableError("it is not idle yet: " +
                                  ReadyText(Summary(*now, "Ready")));
  }));
  if (woken) return absl::AbortedError("it was woken at once");
  session->Print({{"dryRun", options.dry_run},
                  {"targets", json::At(*idled, {"spec", "targets"})}},
                 ToText);
  return absl::OkStatus();
}

}  // namespace

void AddIdle(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags = program.Subcommand(
      "idle", "Scale a Service's workloads to zero, until they are needed");
  flags.Add("SERVICE", options->service, "Its name");
  flags.Add("--service-account", options->account,
            "Who scales them. The default one is made if need be");
  flags.Add("--dry-run", options->dry_run, "Only say what would happen");
  flags.Add("--timeout", options->timeout, "How long to wait");
  options->session.AddTo(flags);
  commands.push_back({flags, [=] { return Idle(*options); }});
}

}  // namespace trimtab::cli
