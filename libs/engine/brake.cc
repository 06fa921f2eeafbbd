#include "libs/engine/brake.h"

namespace trimtab::engine {

bool PruneBrake::Admit(const std::string& parent, size_t count, size_t total,
                       absl::Time now) {
  const absl::MutexLock lock(mutex_);
  if (count == 0) {
    held_.erase(parent);
    return true;
  }
  for (; !recent_.empty() && recent_.front().first < now - absl::Minutes(10);
       recent_.pop_front()) {
    recent_count_ -= recent_.front().second;
  }
  const size_t pruned = recent_count_ + count;
  const bool too_many =
      pruned > static_cast<size_t>(limits_.minimum) &&
      pruned * 100 > (total + recent_count_) * limits_.percent;
  if (too_many || inherited_ || !held_.empty()) {
    held_.insert(parent);
    return false;
  }
  recent_.emplace_back(now, count);
  recent_count_ = pruned;
  return true;
}

void PruneBrake::SetInherited(bool inherited) {
  const absl::MutexLock lock(mutex_);
  inherited_ = inherited;
}

bool PruneBrake::engaged() const {
  const absl::MutexLock lock(mutex_);
  return inherited_ || !held_.empty();
}

}  // namespace trimtab::engine
