#pragma once

#include <deque>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "libs/engine/spec.h"

namespace trimtab::engine {

// Stops a controller from pruning a large share of all its children within ten
// minutes. Once engaged, it lets nothing through until no parent asks to prune
// any more. Thread-safe.
class PruneBrake {
 public:
  explicit PruneBrake(PruneLimits limits) : limits_(limits) {}

  // Whether `parent` may prune `count` of the controller's `total` children.
  // Call it with 0 for a parent that has nothing to prune, or has gone.
  bool Admit(const std::string& parent, size_t count, size_t total,
             absl::Time now);

  // While set, it is engaged although no parent has asked yet: an earlier
  // leader's brake holds until every parent has been heard.
  void SetInherited(bool inherited);

  bool engaged() const;

 private:
  const PruneLimits limits_;
  mutable absl::Mutex mutex_;
  std::deque<std::pair<absl::Time, size_t>> recent_ ABSL_GUARDED_BY(mutex_);
  size_t recent_count_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_set<std::string> held_ ABSL_GUARDED_BY(mutex_);
  bool inherited_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace trimtab::engine
