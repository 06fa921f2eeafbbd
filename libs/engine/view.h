#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/synchronization/mutex.h"
#include "libs/cluster/cluster.h"
#include "libs/engine/desired.h"
#include "libs/store/store.h"

namespace trimtab::engine {

// The objects of one kind as a watch reports them, with our own writes laid on
// top until the watch has caught up with those. Thread-safe.
class View {
 public:
  struct Change {
    store::ObjectPtr before;  // Null if it is new.
    store::ObjectPtr after;   // Null if it has gone.
    bool first_snapshot = false;
  };

  // The callbacks run on the view's thread, with no lock held.
  struct Options {
    // Its namespace is ignored for a cluster-scoped kind.
    cluster::api::WatchRequest request;
    // Sorts objects into groups for InGroup. Optional.
    std::function<std::string(const store::Object&)> group_of;
    std::function<void(const Change&)> on_change;
    std::function<void()> on_health;
    // Call `on_change` even for what Wrote has already shown, since it matters
    // to more than its writer.
    bool shared = false;
  };

  View(cluster::Cluster& cluster, Options options);

  // Starts the watch. Separate, so that callbacks can refer to the view.
  void Start();
  // When it returns, no callback is running.
  void Stop();

  // OK if it follows the cluster; otherwise the problem Starting, Forbidden,
  // KindNotServed, Unreachable or InvalidSpec.
  absl::Status health() const;
  // Waits, for a while, until that is something other than Starting.
  void AwaitStart(absl::Duration patience) const;

  // Valid once it has been healthy.
  KindFacts facts() const;
  // Asks for the facts again, as a CRD may have changed.
  absl::Status Describe(const std::stop_token& stop);

  store::ObjectPtr Find(std::string_view key) const;
  // In order of key. `ns` is empty for all.
  std::vector<store::ObjectPtr> InNamespace(std::string_view ns) const;
  std::vector<store::ObjectPtr> InGroup(const std::string& group) const;
  size_t size() const;

  // Shows the result of a write, or a fresh read, from now on.
  void Wrote(const store::Header& object);
  void Deleted(const std::string& key, std::string_view uid);

 private:
  // Hides what the store holds until the watch is at `revision` and the store
  // no longer holds `deleted_uid`.
  struct Overlay {
    store::ObjectPtr object;
    uint64_t revision = 0;
    std::string deleted_uid;
    store::ObjectPtr before;  // What was visible until then.
  };

  void Loop(const std::stop_token& stop);
  void Handle(const cluster::api::WatchResponse& message);
  void SetHealth(const absl::Status& health);
  void Set(const std::string& key, const store::ObjectPtr& object,
           std::vector<Change>& changes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SwapInSnapshot(std::vector<Change>& changes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RetireOverlays(std::vector<Change>& changes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  store::ObjectPtr Visible(std::string_view key) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  std::vector<store::ObjectPtr> WithOverlays(
      std::vector<store::ObjectPtr> stored,
      absl::FunctionRef<bool(const store::Object&)> wanted) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  cluster::Cluster& cluster_;
  const Options options_;

  // For the view's thread alone.
  store::Packer packer_;
  std::optional<store::Store> snapshot_;
  bool restored_ = false;
  bool ever_synced_ = false;

  mutable absl::Mutex mutex_;
  store::Store store_ ABSL_GUARDED_BY(mutex_);
  // A group and a key, which points into the stored object.
  absl::btree_set<std::pair<std::string, std::string_view>> groups_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Overlay, std::less<>> overlays_ ABSL_GUARDED_BY(mutex_);
  uint64_t revision_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status health_ ABSL_GUARDED_BY(mutex_);
  KindFacts facts_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace trimtab::engine
