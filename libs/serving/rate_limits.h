#pragma once

#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace trimtab::serving {

// A token bucket for each identity, which holds two seconds' worth. A batch may
// overdraw it; the next one then waits. Thread-safe.
class RateLimits {
 public:
  // Each waiting batch holds a thread, so one identity gets only so many.
  static constexpr size_t kMaxWaiting = 128;
  static constexpr absl::Duration kMaxWait = absl::Seconds(20);

  // Books `count` at `rate` a second, and returns how long to wait
  // before going ahead. Books nothing if it refuses.
  absl::StatusOr<absl::Duration> Reserve(const std::string& identity, int count,
                                         int rate, absl::Time now) {
    return Book(identity, count, rate, now, kMaxWait);
  }

  // Books one, if it need not wait.
  bool TryTake(const std::string& identity, int rate, absl::Time now) {
    return Book(identity, 1, rate, now, absl::ZeroDuration()).ok();
  }

 private:
  absl::StatusOr<absl::Duration> Book(const std::string& identity, int count,
                                      int rate, absl::Time now,
                                      absl::Duration patience);

  struct Bucket {
    absl::Time full_at = absl::InfinitePast();
    std::deque<absl::Time> waiting;  // When each waiting batch may go.
  };

  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Bucket> buckets_ ABSL_GUARDED_BY(mutex_);
  absl::Time swept_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace trimtab::serving
