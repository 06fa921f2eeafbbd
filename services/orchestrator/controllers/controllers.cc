#include "services/orchestrator/controllers/controllers.h"

#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"
#include "services/orchestrator/brake_report.h"
#include "services/orchestrator/controllers/janitor.h"
#include "services/orchestrator/controllers/supervisor.h"
#include "services/orchestrator/patience.h"

namespace trimtab::orchestrator::controllers {
namespace {

using engine::AddCondition;
using Info = v1::ControllerInfo;

v1::ReconcileResponse Unchanged() {
  v1::ReconcileResponse reply;
  reply.set_pending(true);
  reply.set_requeue_after_seconds(5);
  return reply;
}

v1::ReconcileResponse Report(const Info& info) {
  v1::ReconcileResponse reply;
  if (info.state() != Info::STATE_RUNNING) {
    AddCondition(
        reply, "Ready", false, info.reason(),
        info.reason() == "Starting" ? "It is starting." : info.message());
  } else if (info.prune_braked()) {
    AddCondition(reply, "Ready", false, kBrakeCondition, kBraked);
  } else {
    AddCondition(reply, "Ready", true, "Running", "It watches all its kinds.");
  }
  if (info.prune_braked()) ReportBrake(reply);
  return reply;
}

void AddAbandoned(const json::Value& object, v1::ReconcileResponse& reply) {
  const std::vector<std::string> parents = absl::StrSplit(
      json::StringAt(object, {"metadata", "annotations", kAbandonedAnnotation}),
      '\n', absl::SkipEmpty());
  if (parents.empty()) return;
  const std::string message = absl::StrCat(
      "These went with no cleanup, because their namespace took the account's "
      "rights with it: ",
      engine::Summarize(parents),
      ". Clean up after them, and then remove the annotation ",
      kAbandonedAnnotation, ", which lists them.");
  AddCondition(reply, "Abandoned", true, "NamespaceDeleted", message);
  engine::AddWarning(reply, "Abandoned", message);
}

class Controllers : public BuiltIn {
 public:
  explicit Controllers(const Context& context) : context_(context) {}

  engine::Spec MakeSpec() override {
    engine::Spec spec;
    // Each class has a finalizer of its own.
    spec.name = context_.class_name == kDefaultClass
                    ? kName
                    : absl::StrCat(kName, ".", context_.class_name);
    spec.parent = {kApiVersion, "Controller"};
    spec.selects = [this](const json::Value& it) {
      return IsOfClass(it, context_.class_name);
    };
    // Once there, it stays: parents may hold finalizers from an earlier spec.
    spec.finalizes = [finalizer = spec.Finalizer()](const json::Value& it) {
      return MayHoldParents(it) || engine::Parent(it).HasFinalizer(finalizer);
    };
    spec.workers = 2;
    return spec_ = spec;
  }

  void Start(engine::Controller& self) override {
    supervisor_.emplace(context_, self);
    janitor_.emplace(context_);
  }
  void Stop() override {
    janitor_.reset();
    supervisor_.reset();
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value value, json::Parse(request.parent()));
    const engine::Parent object(std::move(value));
    const Info info = InfoOf(object);
    const bool settled =
        engine::IsObserved(spec_, object.object()) &&
        json::StringAt(engine::ConditionOf(object.object(), "Ready"),
                       {"reason"}) != "Starting";
    if (patience_.Excuses(info) && settled) return Unchanged();
    v1::ReconcileResponse reply = Report(info);
    AddAbandoned(object.object(), reply);
    return reply;
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value value, json::Parse(request.parent()));
    const engine::Parent object(std::move(value));
    const auto entry = EntryOf(object);
    absl::StatusOr<std::vector<std::string>> holding =
        absl::UnavailableError(InfoOf(object).message());
    std::string remedy = "Delete them, or set spec.onDelete to Release";
    if (entry && entry->controller) holding = entry->controller->Holding();
    // An application is often deleted together with its account and roles.
    if (!holding.ok() &&
        engine::ReasonOf(holding.status()) == engine::Reason::kForbidden) {
      remedy = absl::StrCat(
          "It cannot clean up (", holding.status().message(),
          "): restore its rights, or delete each and `trimtab release` it");
      holding = FindHeld(context_.cluster, entry->controller->spec(), "", stop);
    }
    v1::FinalizeResponse reply;
    reply.set_done(holding.ok() && holding->empty());
    reply.set_requeue_after_seconds(2);
    if (!holding.ok()) {
      reply.set_message(absl::StrCat(
          "cannot tell whether parents still have its finalizer: ",
          holding.status().message(),
          ". To go on anyway: trimtab release controller/", object.id().name));
    } else if (!holding->empty()) {
      reply.set_message(absl::StrCat(
          "parents still have its finalizer: ", engine::Summarize(*holding),
          ". ", remedy));
    }
    return reply;
  }

 private:
  // Nothing while the supervisor has not come to this version.
  std::optional<Roster::Entry> EntryOf(const engine::Parent& object) const {
    auto entry = context_.roster.Find(object.id().name);
    if (entry && entry->uid == object.uid() &&
        entry->generation == object.generation())
      return entry;
    return std::nullopt;
  }

  Info InfoOf(const engine::Parent& object) const {
    if (const auto entry = EntryOf(object)) return entry->Info();
    const auto namesake = context_.roster.Find(object.id().name);
    const bool taken = namesake && namesake->built_in;
    Info info;
    info.set_name(object.id().name);
    info.set_state(taken ? Info::STATE_INVALID : Info::STATE_WAITING);
    info.set_reason(taken ? "InvalidSpec" : "Starting");
    info.set_message(taken ? "a built-in controller has this name"
                           : "it is starting");
    return info;
  }

  const Context& context_;
  engine::Spec spec_;
  std::optional<Supervisor> supervisor_;
  std::optional<Janitor> janitor_;
  Patience patience_;
};

}  // namespace

std::shared_ptr<BuiltIn> Make(const Context& context) {
  return std::make_shared<Controllers>(context);
}

}  // namespace trimtab::orchestrator::controllers
