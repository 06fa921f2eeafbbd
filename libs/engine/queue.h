#pragma once

#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/linked_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace trimtab::engine {

// Keys that need a pass. A key is queued once however often it is added, and is
// never with two workers at once. Times are os::Monotonic's. Thread-safe.
class Queue {
 public:
  // Fresh keys go first, but every eighth turn is the sweep's.
  enum class Lane { kFresh, kSweep };

  void Add(const std::string& key, Lane lane);
  // Replaces the key's timer. InfiniteFuture removes it.
  void AddAt(const std::string& key, absl::Time when);

  // Blocks until the queue is open and has a key. Nothing after Shutdown.
  std::optional<std::string> Take();
  void Done(const std::string& key);

  // It starts closed.
  void SetOpen(bool open);
  void Shutdown();

  size_t waiting() const;
  // Keys that wait or are being worked on.
  size_t busy() const;
  bool idle() const { return busy() == 0; }

 private:
  void Insert(const std::string& key, Lane lane)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  absl::CondVar changed_;
  absl::linked_hash_set<std::string> fresh_ ABSL_GUARDED_BY(mutex_);
  absl::linked_hash_set<std::string> sweep_ ABSL_GUARDED_BY(mutex_);
  // Keys with a worker, and where each goes afterwards if it was added again.
  absl::flat_hash_map<std::string, std::optional<Lane>> active_
      ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<absl::Time, std::string>> timers_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, absl::Time> timer_of_
      ABSL_GUARDED_BY(mutex_);
  unsigned turns_ ABSL_GUARDED_BY(mutex_) = 0;
  bool open_ ABSL_GUARDED_BY(mutex_) = false;
  bool shut_down_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace trimtab::engine
