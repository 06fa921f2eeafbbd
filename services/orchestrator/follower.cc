#include "services/orchestrator/follower.h"

#include "libs/engine/policy_probe.h"
#include "libs/engine/views.h"
#include "libs/os/wait.h"

namespace trimtab::orchestrator {
namespace {

cluster::api::WatchRequest RequestFor(const Follower::Options& options) {
  cluster::api::WatchRequest request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind(engine::kApiVersion, options.kind);
  *request.mutable_act_as() = engine::ActAs(options.account);
  return request;
}

}  // namespace

Follower::Follower(cluster::Cluster& cluster, Options options)
    : cluster_(cluster),
      options_(std::move(options)),
      view_(cluster,
            {.request = RequestFor(options_),
             .on_change =
                 [this](const engine::View::Change& change) {
                   Touch(std::string(
                       (change.after ? change.after : change.before)->name()));
                 },
             .on_health = [] {}}) {}

void Follower::Start() {
  view_.Start();
  thread_ = std::jthread([this](const std::stop_token& stop) { Loop(stop); });
}

void Follower::Stop() {
  thread_ = {};
  view_.Stop();
}

void Follower::Touch(const std::string& name) {
  const absl::MutexLock lock(mutex_);
  touched_.insert(name);
  wake_ = true;
}

void Follower::Loop(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] {
    const absl::MutexLock lock(mutex_);
    wake_ = true;
  });
  absl::Status policy = absl::UnknownError("");
  for (int tries = 1; !stop.stop_requested(); ++tries) {
    std::set<std::string> names;
    if (!policy.ok()) {
      policy = engine::CheckImpersonationPolicy(cluster_, options_.probe_kind,
                                                "", options_.probe_spec, stop);
      for (const auto& object : view_.InNamespace(""))
        names.emplace(object->name());
    }
    {
      const absl::MutexLock lock(mutex_);
      names.merge(std::exchange(touched_, {}));
      wake_ = false;
    }
    for (const std::string& name : names) {
      const store::ObjectPtr stored = view_.Find(store::KeyOf("", name));
      options_.follow(
          name,
          engine::Parent(stored ? json::Parse(stored->Text()).value_or(nullptr)
                                : nullptr),
          policy);
    }
    if (policy.ok()) {
      const absl::MutexLock lock(mutex_);
      if (!stop.stop_requested()) mutex_.Await(absl::Condition(&wake_));
    } else {
      os::Sleep(stop,
                os::Backoff(tries, absl::Milliseconds(20), absl::Seconds(2)));
    }
  }
}

}  // namespace trimtab::orchestrator
