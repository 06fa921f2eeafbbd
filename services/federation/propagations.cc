#include "services/federation/propagations.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "libs/os/wait.h"
#include "services/federation/propagation_pass.h"

namespace trimtab::federation {
namespace {

class PropagationReconciler : public engine::Reconciler {
 public:
  PropagationReconciler(const PropagationParts& parts, engine::Spec spec)
      : parts_(parts),
        spec_(std::move(spec)),
        sweeper_([this](const std::stop_token& stop) {
          while (os::Sleep(stop, absl::Seconds(5))) Sweep();
        }) {}

  absl::StatusOr<engine::v1::ReconcileResponse> Reconcile(
      const engine::v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    return Run(&PropagationPass::Reconcile, request.parent(), stop);
  }

  absl::StatusOr<engine::v1::FinalizeResponse> Finalize(
      const engine::v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    return Run(&PropagationPass::Finalize, request.parent(), stop);
  }

 private:
  template <typename Reply>
  absl::StatusOr<Reply> Run(absl::StatusOr<Reply> (PropagationPass::*step)(),
                            const std::string& parent,
                            const std::stop_token& stop) {
    const std::shared_ptr<const Members> joined = parts_.roster.members();
    if (joined == nullptr) {
      Reply reply;
      reply.set_pending(true);  // The roster wakes it.
      return reply;
    }
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(parent));
    const Propagation propagation(std::move(object));
    const std::shared_ptr<Memory> memory = Recall(propagation);
    return (
        PropagationPass(parts_, spec_, propagation, *joined, *memory, stop).*
        step)();
  }

  std::shared_ptr<Memory> Recall(const Propagation& propagation) {
    std::shared_ptr<Memory> old;  // Its views end outside the lock.
    const absl::MutexLock lock(mutex_);
    std::shared_ptr<Memory>& memory = memories_[propagation.OwnerOn({}).key()];
    if (memory == nullptr || memory->uid != propagation.parent().uid()) {
      old = std::exchange(memory, std::make_shared<Memory>());
      memory->uid = propagation.parent().uid();
    }
    return memory;
  }

  // Lets go of the watches of Propagations that have gone, and of all on a
  // standby.
  void Sweep() {
    std::map<std::string, std::shared_ptr<Memory>, std::less<>> gone;
    {
      const absl::MutexLock lock(mutex_);
      gone = memories_;
    }
    if (parts_.context.host.leading()()) {
      const auto present = parts_.waker.Propagations();
      if (!present.ok()) return;
      for (const store::ObjectPtr& object : *present) {
        if (const auto found = gone.find(object->key()); found != gone.end())
          gone.erase(found);
      }
    }
    const absl::MutexLock lock(mutex_);
    for (const auto& [key, memory] : gone) {
      if (memories_.at(key) == memory) memories_.erase(key);
    }
  }

  const PropagationParts parts_;
  const engine::Spec spec_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Memory>, std::less<>> memories_
      ABSL_GUARDED_BY(mutex_);
  std::jthread sweeper_;
};

engine::Controller& Start(const PropagationParts& parts, std::string name,
                          std::string kind, int workers) {
  engine::Spec spec{.name = std::move(name),
                    .parent = {engine::kApiVersion, std::move(kind)},
                    .workers = workers};
  // A pass adds the finalizer itself, in one write with the inventory.
  spec.finalizes =
      [finalizer = json::Value(spec.Finalizer())](const json::Value& parent) {
        return absl::c_linear_search(
            json::ArrayAt(parent, {"metadata", "finalizers"}), finalizer);
      };
  engine::Host& host = parts.context.host;
  return host.Add(spec, std::make_shared<PropagationReconciler>(parts, spec),
                  host.gateway());
}

}  // namespace

void StartPropagationControllers(const PropagationParts& parts) {
  engine::Controller& namespaced =
      Start(parts, "suite.propagations", "Propagation", 16);
  parts.waker.Connect(&namespaced, &Start(parts, "suite.cluster-propagations",
                                          "ClusterPropagation", 8));
  // Whatever rang before now was not heard.
  parts.waker.WakeAll("the controller started");
}

}  // namespace trimtab::federation
