#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "libs/cluster/cluster.h"
#include "libs/engine/glance.h"
#include "libs/engine/pass.h"
#include "libs/engine/queue.h"

namespace trimtab::engine {

// One running controller: its views, its queue and its workers. It watches from
// construction, so that a standby is warm, and makes passes only while it
// leads. Destroying it ends calls in flight and deletes nothing. Thread-safe.
class Controller {
 public:
  struct Environment {
    cluster::Cluster& cluster;
    // Asked right before each write.
    std::function<bool()> leading;
    // Called, on any thread, when the report's health or `braked` has changed,
    // or whether it has any parent, or when a lasting failure begins or ends.
    std::function<void()> on_change = [] {};
    // Called after each pass, on its thread, with its cause and its writes.
    std::function<void(const ObjectId& parent, const std::string& cause,
                       const PassResult&,
                       const std::vector<std::string>& writes)>
        on_pass;
  };

  struct Report {
    absl::Status health;  // Of its views; see View::health.
    bool braked = false;
    size_t parents = 0;
    size_t queued = 0;
    size_t busy = 0;  // Queued, or in a pass.
    size_t failing = 0;
    size_t unlisted_views = 0;
    uint64_t passes = 0;
    uint64_t failed_passes = 0;
    uint64_t writes = 0;
    absl::Duration time_in_passes;
    std::string last_error;
    absl::Time last_error_time;
  };

  // The last pass over one parent.
  struct Account {
    std::string trigger;
    absl::Time time = absl::InfinitePast();
    PassResult result;
    std::vector<std::string> writes;
    std::vector<std::string> repairs;
    int failures = 0;
    absl::Duration next_pass_in = absl::InfiniteDuration();
    bool running = false;
  };

  Controller(Spec spec, std::shared_ptr<Reconciler> reconciler,
             Environment environment);
  ~Controller();

  const Spec& spec() const { return spec_; }

  // A new term begins with a pass over every parent. `braked` says that the
  // last leader's prune brake was engaged.
  void SetLeading(bool leading, bool braked = false);
  void Retire(Retirement retirement);

  // Both return how many parents were queued.
  size_t Trigger(const std::string& key, std::string why);
  size_t TriggerAll(
      const std::string& why,
      absl::FunctionRef<bool(const store::Object&)> only =
          [](const store::Object&) { return true; });

  std::vector<store::ObjectPtr> parents() const {
    return views_.parents().InNamespace("");
  }

  Report report() const;
  // Of the first parent, by name, whose failure will not pass by itself; empty
  // if none.
  std::string LastingFailure() const;

  // Nothing if there is no such parent.
  std::optional<Account> Explain(const std::string& key) const;

  // The keys of parents in `ns` that are being deleted, and whose cleanup keeps
  // being refused for lack of a right.
  std::vector<std::string> RefusedIn(const std::string& ns) const;

  // The parents that have our finalizer. Fails while that cannot be known.
  absl::StatusOr<std::vector<std::string>> Holding() const;

 private:
  // Why a parent is queued, and what passes remember about it.
  struct Tracker {
    // A pass is due unless these are all revisions that we made.
    std::vector<uint64_t> revisions;
    bool forced = false;
    std::string trigger;
    PassHints hints = {.deletion_unheard = true};

    std::vector<uint64_t> own_revisions;
    absl::Time due = absl::InfiniteFuture();
    absl::Time failing_since = absl::InfiniteFuture();
    // Passes in a row that wrote, with no edit of the parent in between.
    int streak = 0;
    int64_t generation = 0;
    absl::Time wrote_at = absl::InfinitePast();
    absl::Time calm_until = absl::InfinitePast();
    std::string cause;  // The trigger of the running pass.
    Account last;
  };

  void OnChange(Views::Role role, const Kind& kind, const View::Change& change);
  void OnParentChange(const View::Change& change, std::string why);
  void OnHealth();
  void OnRecovery(const std::vector<std::string>& keys);
  Queue::Lane LaneOf(const Glance& parent) const;
  static void Hear(const Glance& parent, PassHints& hints);
  void ReviewInheritedBrake();
  std::string ParentOf(const store::Object& child) const;
  // A `revision` of 0 always causes a pass.
  Tracker& Stir(const std::string& key, std::string why, uint64_t revision,
                Queue::Lane lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Hire();
  void Work();
  void Visit(const std::string& key);
  static bool HasNews(Tracker& tracker);
  bool IsDue(const std::string& key, Tracker& tracker)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Conclude(const std::string& key, Tracker& tracker, PassResult result,
                const Writer& writer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Spec spec_;
  const std::shared_ptr<Reconciler> reconciler_;
  const Environment environment_;
  Queue queue_;
  Needs needs_;
  PruneBrake brake_;
  mutable Views views_;

  mutable absl::Mutex mutex_;
  absl::node_hash_map<std::string, Tracker> trackers_ ABSL_GUARDED_BY(mutex_);
  std::stop_source term_ ABSL_GUARDED_BY(mutex_);
  bool leading_ ABSL_GUARDED_BY(mutex_) = false;
  bool blocked_ ABSL_GUARDED_BY(mutex_) = false;
  Retirement retirement_ ABSL_GUARDED_BY(mutex_) = Retirement::kNone;
  Report report_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> any_parent_ = false;

  // They are hired as the work calls for them: most controllers have little.
  absl::Mutex workers_mutex_;
  std::vector<std::jthread> workers_ ABSL_GUARDED_BY(workers_mutex_);
  int vacancies_ ABSL_GUARDED_BY(workers_mutex_);
  std::atomic<int> idle_workers_ = 0;
};

}  // namespace trimtab::engine
