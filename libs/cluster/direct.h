#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/cluster/abandon.h"
#include "libs/cluster/cluster.h"
#include "libs/cluster/feed.h"
#include "libs/kube/client.h"
#include "libs/kube/discovery.h"

namespace trimtab::cluster {

// A Cluster that talks to the API server itself. Subscribers with the same need
// share one cache, which stops when the last of them leaves.
//
// A request's `cluster` is for whoever picks the DirectCluster, and is ignored.
// `act_as` impersonates, with no check of its own. Caches are filled with the
// client's own rights, so whoever serves others from them, by Watch or by
// `allow_cached`, must authorize those others first.
class DirectCluster : public Cluster {
 private:
  struct Upstream;

 public:
  struct Options {
    FeedLimits limits;
    absl::Duration watch_period = absl::Seconds(30);
    size_t max_upstream_watches = 4096;
    // Set if this is a member: the name by which it knows the hub.
    std::string hub_name;
  };

  // A watch for callers that cannot block. It must not outlive its cluster, nor
  // be destroyed inside `on_ready`.
  class Subscription {
   public:
    Subscription(std::shared_ptr<Upstream> upstream, Feed::SeatId seat)
        : upstream_(std::move(upstream)), seat_(seat) {}
    ~Subscription();

    // The next message, if there is one now. An error is final. One call at a
    // time.
    absl::StatusOr<std::optional<api::WatchResponse>> Poll();

   private:
    std::shared_ptr<Upstream> upstream_;
    Feed::SeatId seat_;
  };

  DirectCluster(kube::Client& client, Options options)
      : client_(client), options_(std::move(options)), discovery_(client) {}

  // `on_ready` is called on another thread when Poll may have more. Poll once
  // without waiting for it.
  absl::StatusOr<std::unique_ptr<Subscription>> Subscribe(
      const api::WatchRequest& request, std::function<void()> on_ready);

  absl::Status Watch(const api::WatchRequest& request,
                     const std::stop_token& stop, WatchHandler handle) override;
  absl::StatusOr<api::GetResponse> Get(const api::GetRequest& request,
                                       const std::stop_token& stop) override;
  absl::StatusOr<api::ListResponse> List(const api::ListRequest& request,
                                         const std::stop_token& stop) override;
  absl::StatusOr<api::WriteResponse> Write(
      const api::WriteRequest& request, const std::stop_token& stop) override;
  absl::StatusOr<api::DescribeResponse> Describe(
      const api::DescribeRequest& request,
      const std::stop_token& stop) override;
  absl::StatusOr<api::AbandonResponse> Abandon(
      const api::AbandonRequest& request,
      const std::stop_token& stop) override {
    return AbandonIn(*this, request, stop);
  }

  absl::StatusOr<std::shared_ptr<const kube::Resource>> Resolve(
      const api::Kind& kind, const std::stop_token& stop);

  // Whom `act_as` impersonates; empty if it is.
  std::string UserOf(const api::Account& account) const;

  // One for each running cache.
  std::vector<FeedStatistics> Statistics();

 private:
  std::vector<std::shared_ptr<Upstream>> Running();
  std::shared_ptr<Upstream> ServingCache(const Filter& filter);
  // Tells a kind that has gone from an object that has.
  absl::Status Diagnose(const absl::Status& status, const api::Kind& kind,
                        const std::stop_token& stop);
  absl::Status DiagnoseWrite(const absl::Status& status,
                             const api::Write& write,
                             const api::Account& account,
                             const std::stop_token& stop);

  kube::Client& client_;
  const Options options_;
  kube::Discovery discovery_;

  // Makes finding a cache and joining it one step.
  absl::Mutex join_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  absl::Mutex mutex_;
  std::vector<std::weak_ptr<Upstream>> upstreams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::cluster
