#pragma once

#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace trimtab::gateway {

// A token bucket for each identity, which holds two seconds' worth. A batch may
// overdraw it; the next one then waits. Thread-safe.
class WriteLimits {
 public:
  // Each waiting batch holds a thread, so one identity gets only so many.
  static constexpr size_t kMaxWaiting = 128;
  static constexpr absl::Duration kMaxWait = absl::Seconds(20);

  // Books `count` writes at `rate` a second, and returns how long to wait
  // before sending them. Books nothing if it refuses.
  absl::StatusOr<absl::Duration> Reserve(const std::string& identity, int count,
                                         int rate, absl::Time now);

 private:
  struct Bucket {
    absl::Time full_at = absl::InfinitePast();
    std::deque<absl::Time> waiting;  // When each waiting batch may go.
  };

  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Bucket> buckets_ ABSL_GUARDED_BY(mutex_);
  absl::Time swept_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace trimtab::gateway
