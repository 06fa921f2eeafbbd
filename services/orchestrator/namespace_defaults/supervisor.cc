#include "services/orchestrator/namespace_defaults/supervisor.h"

#include "services/orchestrator/namespace_defaults/plan.h"

namespace trimtab::orchestrator::namespace_defaults {

Supervisor::Supervisor(const Context& context, engine::Controller& reporter)
    : context_(context),
      reporter_(reporter),
      follower_(std::make_shared<Follower>(
          context.cluster, Follower::Options{.kind = kKind,
                                             .account = reporter.spec().account,
                                             .probe_kind = kKind,
                                             .probe_spec = kProbeSpec,
                                             .follow = std::bind_front(
                                                 &Supervisor::Follow, this)})) {
  follower_->Start();
}

Supervisor::~Supervisor() {
  follower_->Stop();
  for (const std::string& name : listed_) context_.roster.Remove(name);
}

void Supervisor::Follow(const std::string& name, const engine::Parent& object,
                        const absl::Status& policy) {
  Roster::Entry entry{.name = ControllerName(name),
                      .built_in = true,
                      .state = v1::ControllerInfo::STATE_WAITING,
                      .uid = std::string(object.uid()),
                      .generation = object.generation()};
  // Its finalizer comes first, or deleting it could leave copies of a Secret.
  if (!object.HasFinalizer(reporter_.spec().Finalizer()) || object.paused()) {
    listed_.erase(entry.name);
    context_.roster.Remove(entry.name);
    return;
  }
  const Roster::Entry before = context_.roster.Find(entry.name).value_or(entry);
  if (before.controller && before.uid == entry.uid &&
      before.generation == entry.generation) {
    entry.controller = before.controller;
  } else if (auto planner = MakePlanner(object); planner.ok() && policy.ok()) {
    entry.controller = std::make_shared<engine::Controller>(
        SpecFor(object), *std::move(planner),
        engine::Controller::Environment{
            context_.cluster, context_.leading,
            [follower = follower_, name] { follower->Touch(name); }});
  } else {
    entry.reason = planner.ok() ? "PolicyNotEnforced" : "InvalidSpec";
    entry.message =
        planner.ok() ? policy.message() : planner.status().message();
  }
  listed_.insert(entry.name);
  context_.roster.Put(std::move(entry));
  reporter_.Trigger(store::KeyOf("", name), "its controller's state changed");
}

}  // namespace trimtab::orchestrator::namespace_defaults
