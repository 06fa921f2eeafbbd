#pragma once

#include <deque>
#include <map>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace trimtab::serving {

// Runs tasks that may block. It adds a thread whenever none is free, up to a
// limit, and lets idle ones go. Thread-safe.
class Executor {
 public:
  using Task = absl::AnyInvocable<void() &&>;

  explicit Executor(int max_threads);
  ~Executor();

  void Post(Task task);
  void PostAfter(absl::Duration delay, Task task);

  // Tasks that wait for a thread.
  size_t backlog() const;

  // Drops the tasks that are not yet due, and waits for all others.
  void Drain();

 private:
  struct Sleeper;

  void Enqueue(Task task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Work();
  void Tick();

  const int max_threads_;
  mutable absl::Mutex mutex_;
  std::deque<Task> tasks_ ABSL_GUARDED_BY(mutex_);
  // The newest is woken first, so that the others can time out.
  std::deque<Sleeper*> idle_ ABSL_GUARDED_BY(mutex_);
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  std::multimap<absl::Time, Task> timers_ ABSL_GUARDED_BY(mutex_);
  absl::CondVar timers_changed_;
  std::jthread timer_thread_;
};

}  // namespace trimtab::serving
