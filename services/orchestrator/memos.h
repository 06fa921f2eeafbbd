#pragma once

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "libs/os/wait.h"

namespace trimtab::orchestrator {

// What a controller knows of each parent only to save calls outside, by UID.
// Losing it costs one more call. A parent that wants to keep its memo has a
// pass every hour. Thread-safe.
template <typename Memo>
class Memos {
 public:
  Memo Get(std::string_view uid) const {
    const absl::MutexLock lock(mutex_);
    const auto found = memos_.find(uid);
    return found == memos_.end() ? Memo() : found->second.first;
  }

  void Put(std::string_view uid, Memo memo) {
    const absl::Time now = os::Monotonic();
    const absl::MutexLock lock(mutex_);
    memos_[uid] = {std::move(memo), now};
    if (now < swept_at_ + absl::Minutes(10)) return;
    swept_at_ = now;
    absl::erase_if(memos_, [&](const auto& entry) {
      return entry.second.second + absl::Hours(2) < now;
    });
  }

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::pair<Memo, absl::Time>> memos_
      ABSL_GUARDED_BY(mutex_);
  absl::Time swept_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace trimtab::orchestrator
