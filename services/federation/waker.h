#pragma once

#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/engine/controller.h"

namespace trimtab::federation {

// Reaches the controllers of Propagations and ClusterPropagations from threads
// that start before them and end after them. Keys are as Owner::key gives them.
// Thread-safe.
class Waker {
 public:
  // Null before the controllers go.
  void Connect(engine::Controller* namespaced,
               engine::Controller* cluster_scoped);

  void Wake(const std::string& key, const std::string& why) const;
  void WakeAll(const std::string& why) const;

  // Of both kinds. Fails while they cannot be known.
  absl::StatusOr<std::vector<store::ObjectPtr>> Propagations() const;

 private:
  mutable absl::Mutex mutex_;
  engine::Controller* namespaced_ ABSL_GUARDED_BY(mutex_) = nullptr;
  engine::Controller* cluster_scoped_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace trimtab::federation
