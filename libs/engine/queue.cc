#include "libs/engine/queue.h"

#include "libs/os/wait.h"

namespace trimtab::engine {

void Queue::Add(const std::string& key, Lane lane) {
  const absl::MutexLock lock(mutex_);
  Insert(key, lane);
}

void Queue::Insert(const std::string& key, Lane lane) {
  if (const auto active = active_.find(key); active != active_.end()) {
    if (active->second != Lane::kFresh) active->second = lane;
    return;
  }
  if (lane == Lane::kFresh) {
    sweep_.erase(key);
    fresh_.insert(key);
  } else if (!fresh_.contains(key)) {
    sweep_.insert(key);
  }
  if (open_) changed_.Signal();
}

void Queue::AddAt(const std::string& key, absl::Time when) {
  const absl::MutexLock lock(mutex_);
  if (const auto old = timer_of_.extract(key))
    timers_.erase({old.mapped(), key});
  if (when == absl::InfiniteFuture()) return;
  timer_of_[key] = when;
  // Every idle worker's wait is now too long.
  if (const auto timer = timers_.emplace(when, key).first;
      timer == timers_.begin()) {
    changed_.SignalAll();
  }
}

std::optional<std::string> Queue::Take() {
  const absl::MutexLock lock(mutex_);
  while (!shut_down_) {
    const absl::Time now = os::Monotonic();
    while (!timers_.empty() && timers_.begin()->first <= now) {
      const std::string key = timers_.extract(timers_.begin()).value().second;
      timer_of_.erase(key);
      Insert(key, Lane::kSweep);
    }
    if (open_ && !(fresh_.empty() && sweep_.empty())) {
      auto& lane = fresh_.empty() || (++turns_ % 8 == 0 && !sweep_.empty())
                       ? sweep_
                       : fresh_;
      std::string key = lane.front();
      lane.pop_front();
      active_[key];
      return key;
    }
    changed_.WaitWithTimeout(&mutex_, timers_.empty()
                                          ? absl::InfiniteDuration()
                                          : timers_.begin()->first - now);
  }
  return std::nullopt;
}

void Queue::Done(const std::string& key) {
  const absl::MutexLock lock(mutex_);
  if (const auto again = active_.extract(key).mapped()) Insert(key, *again);
}

void Queue::SetOpen(bool open) {
  const absl::MutexLock lock(mutex_);
  open_ = open;
  changed_.SignalAll();
}

void Queue::Shutdown() {
  const absl::MutexLock lock(mutex_);
  shut_down_ = true;
  changed_.SignalAll();
}

size_t Queue::waiting() const {
  const absl::MutexLock lock(mutex_);
  return fresh_.size() + sweep_.size();
}

size_t Queue::busy() const {
  const absl::MutexLock lock(mutex_);
  return fresh_.size() + sweep_.size() + active_.size();
}

}  // namespace trimtab::engine
