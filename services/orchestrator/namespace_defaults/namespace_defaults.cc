#include "services/orchestrator/namespace_defaults/namespace_defaults.h"

#include <optional>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"
#include "services/orchestrator/namespace_defaults/plan.h"
#include "services/orchestrator/namespace_defaults/supervisor.h"
#include "services/orchestrator/patience.h"
#include "services/orchestrator/policy_gate.h"

namespace trimtab::orchestrator::namespace_defaults {
namespace {

using Info = v1::ControllerInfo;

// It is done here, since a namespace that is being deleted gets no pass as a
// parent.
absl::Status ReleaseFinalizer(const json::Value& spec,
                              const v1::ReconcileRequest& request,
                              v1::ReconcileResponse& reply) {
  const json::Value& finalizer = json::At(spec, {"releaseFinalizer"});
  if (finalizer.is_null()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const auto selector, engine::ReadSelector(json::At(
                                                 spec, {"namespaceSelector"})));
  const v1::Related* all =
      engine::Require(request, reply, {"v1", "Namespace"}, "");
  if (all == nullptr) return absl::OkStatus();
  for (const std::string& text : all->objects()) {
    if (text.find(finalizer.get_string()) == std::string::npos) continue;
    ABSL_ASSIGN_OR_RETURN(const json::Value ns, json::Parse(text));
    json::Array others = json::ArrayAt(ns, {"spec", "finalizers"});
    const auto* found = absl::c_find(others, finalizer);
    if (found == others.end() || !selector.Matches(engine::LabelsOf(ns)))
      continue;
    others.erase(found);
    json::Value patch;
    json::Ensure(patch, {"spec", "finalizers"}) = std::move(others);
    engine::AddPatch(*reply.mutable_patches(), ns, patch)
        .set_subresource("finalize");
  }
  return absl::OkStatus();
}

// Empty if every source can be copied.
std::string BadSource(const json::Value& spec,
                      const v1::ReconcileRequest& request,
                      v1::ReconcileResponse& reply) {
  std::string bad;
  for (const json::Value& each : json::ArrayAt(spec, {"pullSecrets"})) {
    const v1::Need need = SourceOf(each);
    const v1::Related* answer =
        engine::Require(request.related(), *reply.mutable_needs(), need);
    if (answer != nullptr && !IsPullSecret(engine::FirstOf(*answer)))
      bad = kube::QualifiedName(need.namespace_(), need.name());
  }
  return bad;
}

// How the controller of one NamespaceDefaults stands.
struct Standing {
  Info info;
  bool busy = false;    // It has not been through all namespaces.
  std::string failure;  // Of one namespace, if it will not pass by itself.
};

class Defaults : public BuiltIn {
 public:
  explicit Defaults(const Context& context)
      : context_(context), gate_(context, kKind, kProbeSpec) {}

  engine::Spec MakeSpec() override {
    return spec_ = {.name = absl::StrCat("suite.", kName),
                    .parent = {engine::kApiVersion, kKind},
                    .finalizes = [](const json::Value&) { return true; },
                    .any_related_kind = true,
                    .delegates = true,
                    .account = {context_.suite_namespace,
                                absl::StrCat("trimtab-", kName)},
                    .allowed_namespaces = {"*"},
                    .workers = 2};
  }

  void Start(engine::Controller& self) override {
    supervisor_.emplace(context_, self);
  }
  void Stop() override { supervisor_.reset(); }

  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    v1::DelegateResponse reply;
    ABSL_RETURN_IF_ERROR(
        gate_.Name(engine::Parent(std::move(object)), reply, stop));
    return reply;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    const engine::Parent defaults(std::move(object));
    const json::Value& spec = json::At(defaults.object(), {"spec"});
    v1::ReconcileResponse reply;
    ABSL_RETURN_IF_ERROR(ReleaseFinalizer(spec, request, reply));
    const std::string bad = BadSource(spec, request, reply);
    const Standing standing = StandingOf(defaults);
    const bool told = engine::IsObserved(spec_, defaults.object());
    if (patience_.Excuses(standing.info) ||
        (standing.busy && standing.failure.empty() && !told)) {
      reply.set_pending(true);
      reply.set_requeue_after_seconds(0.25);
    } else if (standing.info.state() != Info::STATE_RUNNING) {
      engine::AddCondition(reply, "Ready", false, standing.info.reason(),
                           standing.info.message());
    } else if (!bad.empty()) {
      engine::AddCondition(
          reply, "Ready", false, "BadSource",
          absl::StrCat("The Secret ", bad,
                       " does not exist, or is no pull Secret. "
                       "Its copies stay as they are."));
    } else if (!standing.failure.empty()) {
      engine::AddCondition(reply, "Ready", false, "NamespaceFailed",
                           standing.failure);
    } else {
      engine::AddCondition(reply, "Ready", true, "Applied",
                           "The selected namespaces have its defaults.");
    }
    return reply;
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    const Standing standing = StandingOf(engine::Parent(std::move(object)));
    const Info& info = standing.info;
    v1::FinalizeResponse reply;
    reply.set_done(info.state() == Info::STATE_RUNNING && !standing.busy &&
                   standing.failure.empty());
    reply.set_message(absl::StrCat(
        "its bindings and Secrets are being removed",
        info.message().empty() && standing.failure.empty() ? "" : ": ",
        info.message(), standing.failure));
    reply.set_requeue_after_seconds(0.5);
    return reply;
  }

 private:
  Standing StandingOf(const engine::Parent& defaults) const {
    const std::string name = ControllerName(defaults.id().name);
    const auto entry = context_.roster.Find(name);
    Standing standing;
    if (!entry || entry->uid != defaults.uid() ||
        entry->generation != defaults.generation()) {
      standing.info.set_name(name);
      standing.info.set_reason("Starting");
      return standing;
    }
    standing.info = entry->Info();
    if (entry->controller == nullptr) return standing;
    const engine::Controller::Report report = entry->controller->report();
    standing.failure = entry->controller->LastingFailure();
    standing.busy =
        report.passes < report.parents || report.busy > 0 || report.failing > 0;
    return standing;
  }

  const Context& context_;
  engine::Spec spec_;
  PolicyGate gate_;
  Patience patience_;
  std::optional<Supervisor> supervisor_;
};

}  // namespace

std::shared_ptr<BuiltIn> Make(const Context& context) {
  return std::make_shared<Defaults>(context);
}

}  // namespace trimtab::orchestrator::namespace_defaults
