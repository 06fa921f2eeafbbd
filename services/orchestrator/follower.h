#pragma once

#include <functional>
#include <set>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "libs/engine/view.h"

namespace trimtab::orchestrator {

// Follows the objects of a cluster-scoped kind that controllers are started
// for, on one thread. It runs on every replica, so that a standby is warm.
class Follower {
 public:
  struct Options {
    std::string kind;  // One of Trimtab's.
    kube::ServiceAccount account;
    // A kind that names an account, and a spec for the policy to refuse.
    std::string probe_kind;
    std::string probe_spec;
    // Called when an object has changed or been touched. `object` is null if it
    // has gone; `policy` is that of CheckImpersonationPolicy.
    std::function<void(const std::string& name, const engine::Parent& object,
                       const absl::Status& policy)>
        follow;
  };

  Follower(cluster::Cluster& cluster, Options options);

  // Separate, so that `follow` can refer to the follower.
  void Start();

  // When it returns, `follow` is not running. Touch still may be called.
  void Stop();

  // Thread-safe.
  void Touch(const std::string& name);

 private:
  void Loop(const std::stop_token& stop);

  cluster::Cluster& cluster_;
  const Options options_;

  absl::Mutex mutex_;
  std::set<std::string> touched_ ABSL_GUARDED_BY(mutex_);
  bool wake_ ABSL_GUARDED_BY(mutex_) = false;

  engine::View view_;
  std::jthread thread_;
};

}  // namespace trimtab::orchestrator
