#include "services/orchestrator/controllers/supervisor.h"

#include "absl/log/log.h"
#include "libs/engine/remote_reconciler.h"
#include "services/orchestrator/brake_report.h"
#include "services/orchestrator/controllers/controllers.h"

namespace trimtab::orchestrator::controllers {
namespace {

using Info = v1::ControllerInfo;

constexpr char kProbeSpec[] = R"({
    "parent":{"apiVersion":"v1","kind":"ConfigMap"},
    "reconciler":{"address":"localhost:1"},
    "serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"}})";

engine::Retirement RetirementOf(const engine::Parent& object) {
  if (!object.deleting()) return engine::Retirement::kNone;
  return json::StringAt(object.object(), {"spec", "onDelete"}) == "Release"
             ? engine::Retirement::kRelease
             : engine::Retirement::kFinalizeOnly;
}

}  // namespace

bool IsOfClass(const json::Value& controller, const std::string& class_name) {
  return json::StringAt(controller, {"spec", "class"}) == class_name;
}

bool MayHoldParents(const json::Value& controller) {
  const json::Value& spec = json::At(controller, {"spec"});
  return json::BoolAt(spec, {"finalize"}) ||
         json::BoolAt(spec, {"allowClusterScoped"}) ||
         !json::ArrayAt(spec, {"allowedNamespaces"}).empty();
}

Supervisor::Supervisor(const Context& context, engine::Controller& reporter)
    : context_(context),
      reporter_(reporter),
      follower_(std::make_shared<Follower>(
          context.cluster, Follower::Options{.kind = "Controller",
                                             .probe_kind = "Controller",
                                             .probe_spec = kProbeSpec,
                                             .follow = std::bind_front(
                                                 &Supervisor::Follow, this)})) {
  follower_->Start();
}

Supervisor::~Supervisor() {
  follower_->Stop();
  for (Roster::Entry& entry : context_.roster.All()) {
    if (!entry.built_in) context_.roster.Remove(entry.name);
  }
}

void Supervisor::Follow(const std::string& name, const engine::Parent& object,
                        const absl::Status& policy) {
  Roster& roster = context_.roster;
  const Roster::Entry before = roster.Find(name).value_or(Roster::Entry());
  if (before.built_in) return;
  Roster::Entry entry;
  if (IsOfClass(object.object(), context_.class_name)) {
    entry = Decide(object, before, policy);
    if (entry.controller) entry.controller->Retire(RetirementOf(object));
    roster.Put(entry);
    reporter_.Trigger(store::KeyOf("", name), "its state changed");
  } else {
    roster.Remove(name);
  }
  if (entry.controller != before.controller) {
    LOG(INFO) << (entry.controller ? "started" : "stopped")
              << " the controller " << name;
  }
}

Roster::Entry Supervisor::Decide(const engine::Parent& object,
                                 const Roster::Entry& before,
                                 const absl::Status& policy) {
  Roster::Entry entry{.name = object.id().name,
                      .uid = std::string(object.uid()),
                      .generation = object.generation(),
                      .braked = WasBraked(object)};
  const auto idle = [&](Info::State state, const char* reason,
                        std::string_view message) {
    entry.state = state;
    entry.reason = reason;
    entry.message = message;
    return entry;
  };
  absl::StatusOr<engine::Spec> spec =
      engine::Spec::FromController(object.object());
  if (!spec.ok())
    return idle(Info::STATE_INVALID, "InvalidSpec", spec.status().message());
  if (object.paused())
    return idle(Info::STATE_STOPPED, "Paused", "it is paused");
  if (!policy.ok())
    return idle(Info::STATE_WAITING, "PolicyNotEnforced", policy.message());
  // Its own finalizer comes first, or deleting it could strand its parents'.
  if (!object.HasFinalizer(reporter_.spec().Finalizer())) {
    if (object.deleting())
      return idle(Info::STATE_STOPPED, "Deleted", "it is being deleted");
    if (MayHoldParents(object.object())) {
      return idle(Info::STATE_WAITING, "Starting", "it has no finalizer yet");
    }
  }
  if (before.controller && before.uid == entry.uid &&
      before.generation == entry.generation) {
    entry.controller = before.controller;
    return entry;
  }
  const json::Value& reconciler =
      json::At(object.object(), {"spec", "reconciler"});
  const std::string address(json::StringAt(reconciler, {"address"}));
  auto remote = engine::RemoteReconciler(
      serving::Dial(context_.Callee(address, spec->account)), address,
      absl::Seconds(json::IntAt(reconciler, {"timeoutSeconds"})));
  entry.controller = std::make_shared<engine::Controller>(
      *std::move(spec), std::move(remote),
      engine::Controller::Environment{
          context_.cluster, context_.leading,
          [follower = follower_, name = entry.name] {
            follower->Touch(name);
          }});
  return entry;
}

}  // namespace trimtab::orchestrator::controllers
