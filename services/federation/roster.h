#pragma once

#include <memory>

#include "libs/engine/view.h"
#include "services/federation/member.h"
#include "services/federation/waker.h"

namespace trimtab::federation {

// The MemberClusters, read once for all passes. Thread-safe.
class Roster {
 public:
  // It wakes every Propagation when a member changes.
  Roster(cluster::Cluster& hub, const Waker& waker);

  // Null while they cannot be known.
  std::shared_ptr<const Members> members() const;

  std::vector<store::ObjectPtr> objects() const {
    return view_.InNamespace("");
  }

 private:
  void Refresh();

  const Waker& waker_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Members> members_ ABSL_GUARDED_BY(mutex_);
  engine::View view_;
};

}  // namespace trimtab::federation
