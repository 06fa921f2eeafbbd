#include "libs/serving/executor.h"

#include "libs/os/wait.h"

namespace trimtab::serving {

struct Executor::Sleeper {
  absl::CondVar wake;
  bool woken = false;
};

Executor::Executor(int max_threads)
    : max_threads_(max_threads), timer_thread_([this] { Tick(); }) {}

Executor::~Executor() { Drain(); }

void Executor::Post(Task task) {
  const absl::MutexLock lock(mutex_);
  Enqueue(std::move(task));
}

void Executor::PostAfter(absl::Duration delay, Task task) {
  const absl::MutexLock lock(mutex_);
  const auto timer = timers_.emplace(os::Monotonic() + delay, std::move(task));
  if (timer == timers_.begin()) timers_changed_.Signal();
}

size_t Executor::backlog() const {
  const absl::MutexLock lock(mutex_);
  return tasks_.size();
}

void Executor::Enqueue(Task task) {
  tasks_.push_back(std::move(task));
  if (!idle_.empty()) {
    idle_.back()->woken = true;
    idle_.back()->wake.Signal();
    idle_.pop_back();
  } else if (threads_ < max_threads_) {
    ++threads_;
    std::thread([this] { Work(); }).detach();
  }
}

void Executor::Work() {
  const absl::MutexLock lock(mutex_);
  while (!tasks_.empty() || !draining_) {
    if (!tasks_.empty()) {
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      mutex_.unlock();
      std::exchange(task, nullptr)();
      mutex_.lock();
      continue;
    }
    Sleeper sleeper;
    idle_.push_back(&sleeper);
    sleeper.wake.WaitWithTimeout(&mutex_, absl::Seconds(15));
    if (!sleeper.woken) {
      std::erase(idle_, &sleeper);
      break;
    }
  }
  --threads_;
}

void Executor::Tick() {
  const absl::MutexLock lock(mutex_);
  while (!draining_) {
    const absl::Duration wait = timers_.empty()
                                    ? absl::InfiniteDuration()
                                    : timers_.begin()->first - os::Monotonic();
    if (wait > absl::ZeroDuration()) {
      timers_changed_.WaitWithTimeout(&mutex_, wait);
    } else {
      Enqueue(std::move(timers_.extract(timers_.begin()).mapped()));
    }
  }
}

void Executor::Drain() {
  const absl::MutexLock lock(mutex_);
  draining_ = true;
  timers_changed_.Signal();
  for (Sleeper* sleeper : idle_) sleeper->wake.Signal();
  mutex_.Await(
      absl::Condition(+[](int* threads) { return *threads == 0; }, &threads_));
}

}  // namespace trimtab::serving
