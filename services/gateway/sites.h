// The clusters that the gateway serves: the hub, and each MemberCluster.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/cluster/direct.h"
#include "libs/serving/service.h"

namespace trimtab::gateway {

// One cluster, with one set of credentials. Thread-safe.
class Site : public std::enable_shared_from_this<Site> {
 public:
  // The hub.
  Site(serving::Service& service,
       const cluster::DirectCluster::Options& caches);
  // A member.
  Site(std::string name, kube::Config config, absl::Duration review_period,
       const cluster::DirectCluster::Options& caches);

  // Both are empty for the hub.
  const std::string& name() const { return name_; }
  const std::string& hub_name() const { return hub_name_; }

  // With the gateway's own rights.
  kube::Client& client() { return client_; }
  cluster::DirectCluster& cluster() { return cluster_; }

  // Asks this cluster's RBAC about an account of the hub.
  absl::Status Authorize(const kube::ServiceAccount& account,
                         const kube::Access& access);

  // Its MemberCluster or Secret has changed or gone: let go of it.
  bool retired() const { return retired_; }

 private:
  friend class Sites;

  const std::string name_;
  const std::string hub_name_;
  const std::unique_ptr<kube::Client> own_client_;
  const std::unique_ptr<kube::Reviews> own_reviews_;
  kube::Client& client_;
  kube::Reviews& reviews_;
  cluster::DirectCluster cluster_;
  std::atomic<bool> retired_ = false;
  absl::Mutex mutex_;
  std::multiset<std::string> visitors_ ABSL_GUARDED_BY(mutex_);
};

// Reads a member's MemberCluster and Secret when it is asked for, and again
// after each review period. Every call may block. Thread-safe.
class Sites {
 public:
  Sites(serving::Service& service, cluster::DirectCluster::Options caches);

  cluster::DirectCluster& hub() { return hub_->cluster(); }

  // An empty name is the hub. A member that cannot be used is Unavailable, so
  // that nobody takes it for an object or a kind that is not there.
  // Keep the result for one call only: a member has only so many at a time,
  // lest one that hangs hold every thread.
  absl::StatusOr<std::shared_ptr<Site>> Visit(
      const std::string& name, const kube::ServiceAccount& visitor);
  // A member, as the hub describes it now. FailedPrecondition says what is
  // wrong with that; any other error is the hub's.
  absl::StatusOr<std::shared_ptr<Site>> Refresh(const std::string& name) {
    return Member(name, absl::ZeroDuration());
  }

  std::vector<std::shared_ptr<Site>> All();

 private:
  struct Entry;

  absl::StatusOr<std::shared_ptr<Site>> Member(const std::string& name,
                                               absl::Duration max_age);
  absl::Status Load(const std::string& name, Entry& entry);

  serving::Service& service_;
  const cluster::DirectCluster::Options caches_;
  const std::shared_ptr<Site> hub_;

  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::gateway
