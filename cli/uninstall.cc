// trimtab uninstall
#include <iostream>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/family.h"
#include "libs/claims/definition.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

using engine::Kind;
using engine::ObjectId;

constexpr absl::Duration kPatience = absl::Minutes(1);
// The gateway writes nothing by itself, and may serve its callers to the end.
constexpr char kWriters[] =
    "app.kubernetes.io/name=trimtab,app.kubernetes.io/component in "
    "(admission,certificates,federation,orchestrator)";

struct Options {
  SessionOptions session;
  bool yes = false;
  std::string release;
};

// The kinds that a Controller or a definition has finalizers put on.
std::set<Kind> ParentsOf(const json::Value& object) {
  if (Kind::Of(object).kind != claims::kDefinitionKind)
    return {Kind::Of(json::At(object, {"spec", "parent"}))};
  const claims::Definition definition = claims::Definition::Read(object);
  return {definition.composite,
          definition.claim.value_or(definition.composite)};
}

void Say(std::string_view what, const json::Value& object) {
  std::cout << Printable(absl::StrCat(what, " ",
                                      ObjectId::Of(object).ToString(), "\n"))
            << std::flush;
}

// `helm template` prints hooks like any other manifest, and kubectl would run
// them.
absl::StatusOr<bool> HelmIsUninstalling(Session& session,
                                        const std::string& release) {
  if (!kube::IsLabelValue(release))
    return absl::InvalidArgumentError("--helm-release is not a release's name");
  // Flux may keep the record in another namespace than the release's.
  for (const char* kind : {"Secret", "ConfigMap"}) {
    ABSL_ASSIGN_OR_RETURN(
        const auto records,
        session.List({"v1", kind}, "",
                     "owner=helm,status=uninstalling,name=" + release));
    if (!records.empty()) return true;
  }
  return false;
}

// While the admission service still answers, so that no request fails.
absl::Status RemoveWebhooks(Session& session) {
  // Without it the service can register nothing again.
  json::Value role = {{"apiVersion", "rbac.authorization.k8s.io/v1"},
                      {"kind", "ClusterRole"}};
  json::Ensure(role, {"metadata", "name"}) = "trimtab-admission";
  ABSL_RETURN_IF_ERROR(session.Remove(role));
  for (const char* kind :
       {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}) {
    ABSL_ASSIGN_OR_RETURN(
        const auto registrations,
        session.List({"admissionregistration.k8s.io/v1", kind}, "",
                     "trimtab.io/controller in (suite.hooks,suite.own-kinds)"));
    for (const json::Value& registration : registrations) {
      ABSL_RETURN_IF_ERROR(session.Remove(registration));
      Say("Deleted", registration);
    }
  }
  return absl::OkStatus();
}

absl::Status StopServices(Session& session) {
  const std::string& ns = session.options().suite_namespace;
  ABSL_ASSIGN_OR_RETURN(const auto deployments,
                        session.List({"apps/v1", "Deployment"}, ns, kWriters));
  json::Value none;
  json::Ensure(none, {"spec", "replicas"}) = 0;
  for (const json::Value& deployment : deployments) {
    ABSL_RETURN_IF_ERROR(session.Patch(deployment, none));
    Say("Stopping", deployment);
  }
  // A pod on a dead node never ends, and writes nothing either.
  const absl::Status stopped = os::Eventually(kPatience, [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const auto pods,
                          session.List({"v1", "Pod"}, ns, kWriters));
    for (const json::Value& pod : pods) {
      const std::string_view phase = json::StringAt(pod, {"status", "phase"});
      if (phase != "Failed" && phase != "Succeeded")
        return absl::UnavailableError(ObjectId::Of(pod).ToString() +
                                      " has not ended");
    }
    return absl::OkStatus();
  });
  if (!stopped.ok())
    std::cout << "Going on, although " << stopped.message() << "\n";
  return absl::OkStatus();
}

absl::Status ReleaseAll(Session& session, const Kind& kind,
                        const std::string& selector,
                        const std::set<Kind>& unfinished) {
  const auto objects = session.List(kind, "", selector);
  if (absl::IsFailedPrecondition(objects.status())) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(objects.status());
  absl::Status first;
  for (const json::Value& object : *objects) {
    // A second try needs such an object in order to find those kinds.
    if (std::ranges::any_of(ParentsOf(object), [&](const Kind& it) {
          return unfinished.contains(it);
        }))
      continue;
    const auto removed = session.Unfinalize(object);
    if (removed.ok() && !removed->empty()) Say("Released", object);
    if (!absl::IsNotFound(removed.status())) first.Update(removed.status());
  }
  return first;
}

absl::Status RemoveFinalizers(Session& session) {
  const Kind owners[] = {{engine::kApiVersion, "Controller"},
                         {engine::kApiVersion, claims::kDefinitionKind}};
  std::set<Kind> parents;
  std::set<Kind> children = ProtectableKinds(nullptr);
  for (const Kind& owner : owners) {
    const auto objects = session.List(owner, "");
    if (absl::IsFailedPrecondition(objects.status())) continue;
    ABSL_RETURN_IF_ERROR(objects.status());
    for (const json::Value& object : *objects) {
      parents.merge(ParentsOf(object));
      children.merge(ProtectableKinds(object));
    }
  }
  for (const char* own :
       {"AdmissionHook", "Certificate", "CertificateAuthority",
        "ClusterPropagation", "ExternalAPI", "ExternalEntity",
        "GatewayExtension", "IdledService", "NamespaceDefaults", "Propagation",
        "Rollout", "TemplateInstance"})
    parents.insert({engine::kApiVersion, own});
  for (const char* kind : {"Gateway", "GatewayClass"})
    parents.insert({"gateway.networking.k8s.io/v1", kind});
  std::set<Kind> unfinished;
  std::string problems;
  const auto release = [&](const Kind& kind, const std::string& selector = "") {
    // Objects change meanwhile, and the API server may call a deleted webhook
    // for a moment.
    const absl::Status status = os::Eventually(absl::Seconds(20), [&] {
      return ReleaseAll(session, kind, selector, unfinished);
    });
    if (status.ok()) return;
    unfinished.insert(kind);
    absl::StrAppend(&problems, "; ", kind.kind, ": ", status.message());
  };
  for (const Kind& kind : children) release(kind, "trimtab.io/controller");
  for (const Kind& kind : parents) release(kind);
  for (const Kind& owner : owners) release(owner);
  if (unfinished.empty()) return absl::OkStatus();
  return absl::UnavailableError(
      "finalizers may be left on these kinds, and on their Controllers or "
      "definitions" +
      problems);
}

absl::Status Uninstall(const Options& options) {
  if (!options.yes && options.release.empty()) {
    return absl::FailedPreconditionError(
        "this stops the suite, and removes its webhooks and finalizers; `helm "
        "uninstall` does it for you. To go ahead, give --yes");
  }
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  if (!options.yes) {
    ABSL_ASSIGN_OR_RETURN(const bool meant,
                          HelmIsUninstalling(*session, options.release));
    if (!meant) {
      std::cout << "Helm is not uninstalling " << options.release
                << ": nothing to do.\n";
      return absl::OkStatus();
    }
  }
  ABSL_RETURN_IF_ERROR(RemoveWebhooks(*session));
  ABSL_RETURN_IF_ERROR(StopServices(*session));
  ABSL_RETURN_IF_ERROR(RemoveFinalizers(*session));
  std::cout << "No webhook or finalizer of Trimtab's is left. The chart's "
               "objects can be deleted.\n";
  return absl::OkStatus();
}

}  // namespace

void AddUninstall(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags =
      program.Subcommand("uninstall",
                         "Stop the suite, and remove its webhooks and "
                         "finalizers; it deletes no workload");
  flags.Add("--yes", options->yes, "Go ahead");
  flags.Add("--helm-release", options->release,
            "Go ahead only if Helm is uninstalling this release");
  options->session.AddTo(flags);
  commands.push_back({flags, [=] { return Uninstall(*options); }});
}

}  // namespace trimtab::cli
