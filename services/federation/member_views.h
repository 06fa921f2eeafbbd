#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "libs/engine/view.h"
#include "services/federation/propagation.h"
#include "services/federation/waker.h"

namespace trimtab::federation {

// The copies of one kind in one namespace of one member, as one account may see
// them. Thread-safe.
class MemberView {
 public:
  MemberView(cluster::Cluster& gateway, cluster::api::WatchRequest request,
             const Waker& waker);

  engine::View& view() { return view_; }
  // When it last stopped being healthy, or was made; by os::Monotonic.
  absl::Time troubled_since() const;

 private:
  friend class MemberViews;

  void OnChange(const engine::View::Change& change) const;
  void OnHealth();

  const Waker& waker_;
  mutable absl::Mutex mutex_;
  std::multiset<std::string> users_ ABSL_GUARDED_BY(mutex_);
  bool healthy_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time troubled_since_ ABSL_GUARDED_BY(mutex_);
  engine::View view_;
};

// Shares views between Propagations. Thread-safe.
class MemberViews {
 public:
  MemberViews(cluster::Cluster& gateway, const Waker& waker)
      : gateway_(gateway), waker_(waker) {}

  // Says which view shows `copy`.
  static std::string KeyOf(const Member& member,
                           const kube::ServiceAccount& account,
                           const Copy& copy);

  // Null past a limit, since each has a thread. While the result lives the view
  // runs, and wakes the Propagation `user` when its health changes.
  std::shared_ptr<MemberView> Open(const Member& member,
                                   const kube::ServiceAccount& account,
                                   const Copy& copy, const std::string& user);

  // Of each view.
  std::vector<absl::Status> Health() const;

 private:
  cluster::Cluster& gateway_;
  const Waker& waker_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::weak_ptr<MemberView>> views_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::federation
