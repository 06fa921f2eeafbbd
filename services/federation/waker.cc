#include "services/federation/waker.h"

#include "absl/status/status_macros.h"

namespace trimtab::federation {

void Waker::Connect(engine::Controller* namespaced,
                    engine::Controller* cluster_scoped) {
  const absl::MutexLock lock(mutex_);
  namespaced_ = namespaced;
  cluster_scoped_ = cluster_scoped;
}

void Waker::Wake(const std::string& key, const std::string& why) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (namespaced_ != nullptr)
    (key.starts_with('/') ? cluster_scoped_ : namespaced_)->Trigger(key, why);
}

void Waker::WakeAll(const std::string& why) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (namespaced_ == nullptr) return;
  for (engine::Controller* controller : {namespaced_, cluster_scoped_})
    controller->TriggerAll(why);
}

absl::StatusOr<std::vector<store::ObjectPtr>> Waker::Propagations() const {
  const absl::ReaderMutexLock lock(mutex_);
  if (namespaced_ == nullptr)
    return absl::UnavailableError("the controllers do not run");
  std::vector<store::ObjectPtr> all;
  for (const engine::Controller* controller : {namespaced_, cluster_scoped_}) {
    ABSL_RETURN_IF_ERROR(controller->report().health);
    const std::vector<store::ObjectPtr> parents = controller->parents();
    all.insert(all.end(), parents.begin(), parents.end());
  }
  return all;
}

}  // namespace trimtab::federation
