#include "services/orchestrator/controllers/supervisor.h"

#include "absl/log/log.h"
#include "libs/engine/policy_probe.h"
#include "libs/engine/readiness.h"
#include "libs/engine/remote_reconciler.h"
#include "libs/os/wait.h"
#include "services/orchestrator/controllers/controllers.h"

namespace trimtab::orchestrator::controllers {
namespace {

using Info = v1::ControllerInfo;

constexpr char kProbeSpec[] = R"({
    "parent":{"apiVersion":"v1","kind":"ConfigMap"},
    "reconciler":{"address":"localhost:1"},
    "serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"}})";

cluster::api::WatchRequest AllControllers() {
  cluster::api::WatchRequest request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind(kApiVersion, "Controller");
  return request;
}

engine::Retirement RetirementOf(const engine::Parent& object) {
  if (!object.deleting()) return engine::Retirement::kNone;
  return json::StringAt(object.object(), {"spec", "onDelete"}) == "Release"
             ? engine::Retirement::kRelease
             : engine::Retirement::kFinalizeOnly;
}

// A change of the spec releases the brake.
bool WasBraked(const engine::Parent& object) {
  const json::Value& condition =
      engine::ConditionOf(object.object(), kBrakeCondition);
  return json::StringAt(condition, {"status"}) == "True" &&
         json::IntAt(condition, {"observedGeneration"}) == object.generation();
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
      view_(context.cluster,
            {.request = AllControllers(),
             .on_change =
                 [this](const engine::View::Change& change) {
                   Touch(std::string(
                       (change.after ? change.after : change.before)->name()));
                 },
             .on_health = [] {}}),
      thread_([this](const std::stop_token& stop) { Loop(stop); }) {
  view_.Start();
}

Supervisor::~Supervisor() {
  thread_ = {};
  view_.Stop();
  for (Roster::Entry& entry : context_.roster.All()) {
    if (!entry.built_in) context_.roster.Remove(entry.name);
  }
}

void Supervisor::Touch(const std::string& name) {
  const absl::MutexLock lock(mutex_);
  touched_.insert(name);
  wake_ = true;
}

void Supervisor::Loop(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] {
    const absl::MutexLock lock(mutex_);
    wake_ = true;
  });
  absl::Status policy = absl::UnknownError("");
  for (int tries = 1; !stop.stop_requested(); ++tries) {
    std::set<std::string> names;
    if (!policy.ok()) {
      policy = engine::CheckImpersonationPolicy(context_.cluster, "Controller",
                                                "", kProbeSpec, stop);
      for (const auto& object : view_.InNamespace(""))
        names.emplace(object->name());
    }
    {
      const absl::MutexLock lock(mutex_);
      names.merge(std::exchange(touched_, {}));
      wake_ = false;
    }
    for (const std::string& name : names) Follow(name, policy);
    if (policy.ok()) {
      const absl::MutexLock lock(mutex_);
      if (!stop.stop_requested()) mutex_.Await(absl::Condition(&wake_));
    } else {
      os::Sleep(stop,
                os::Backoff(tries, absl::Milliseconds(20), absl::Seconds(2)));
    }
  }
}

void Supervisor::Follow(const std::string& name, const absl::Status& policy) {
  Roster& roster = context_.roster;
  const Roster::Entry before = roster.Find(name).value_or(Roster::Entry());
  if (before.built_in) return;
  const std::string key = store::KeyOf("", name);
  const store::ObjectPtr stored = view_.Find(key);
  const engine::Parent object(
      stored ? json::Parse(stored->Text()).value_or(nullptr) : nullptr);
  Roster::Entry entry;
  if (IsOfClass(object.object(), context_.class_name)) {
    entry = Decide(object, before, policy);
    if (entry.controller) entry.controller->Retire(RetirementOf(object));
    roster.Put(entry);
    reporter_.Trigger(key, "its state changed");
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
  auto remote = engine::RemoteReconciler(
      {.address = std::string(json::StringAt(reconciler, {"address"})),
       .peer_id = spec->account.SpiffeId(context_.trust_domain),
       .identity = context_.identity,
       .mutual = true},
      absl::Seconds(json::IntAt(reconciler, {"timeoutSeconds"})));
  entry.controller = std::make_shared<engine::Controller>(
      *std::move(spec), std::move(remote),
      engine::Controller::Environment{
          context_.cluster, context_.leading,
          [this, name = entry.name] { Touch(name); }});
  return entry;
}

}  // namespace trimtab::orchestrator::controllers
