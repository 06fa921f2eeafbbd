#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "libs/serving/executor.h"
#include "services/federation/errand.h"

namespace trimtab::federation {

// Runs errands in the background. Each member has its own threads, and each
// account its own lane there, so one that hangs holds up no other. Thread-safe.
class Courier {
 public:
  // An errand that was posted. Dropping it withdraws the errand, unless that
  // has begun.
  class Ticket {
   private:
    friend class Courier;

    std::optional<Errand> errand_;  // Until it begins.
    std::shared_ptr<void> bell_;
    std::optional<Outcome> outcome_;
  };

  Courier(const Context& context, const Inspector& inspector);
  // Cancels what is running, and waits for it.
  ~Courier();

  // `bell` is dropped once the outcome can be collected.
  std::shared_ptr<Ticket> Post(Errand errand, std::shared_ptr<void> bell);
  std::optional<Outcome> Collect(Ticket& ticket);
  // Returns false if it has begun.
  bool Withdraw(Ticket& ticket);

  // Cancels the running errands of a member that is known to be away.
  void Recall(const std::string& member);

  // For how long the lane has had errands and finished none.
  absl::Duration StalledFor(const std::string& member,
                            const kube::ServiceAccount& account) const;

  // Errands that wait or run.
  size_t load() const;

 private:
  struct Lane {
    std::deque<std::weak_ptr<Ticket>> waiting;
    int running = 0;
    absl::Time moved_at;
  };
  struct Route {
    std::map<std::string, Lane> lanes;  // By account; none is idle.
    std::string last_served;
    int threads = 0;
    std::stop_source stop;
  };
  struct Batch;

  void Work(const std::string& member);
  // Fills `batch` from the next lane in turn. Returns false if none has work.
  bool Take(Route& route, Batch& batch) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context& context_;
  const Inspector& inspector_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Route> routes_ ABSL_GUARDED_BY(mutex_);
  serving::Executor executor_;
};

}  // namespace trimtab::federation
