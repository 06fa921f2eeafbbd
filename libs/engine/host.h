// What a service needs in order to run controllers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/engine/controller.h"
#include "libs/kube/election.h"
#include "libs/serving/channel.h"
#include "libs/serving/service.h"

namespace trimtab::engine {

struct HostOptions {
  void AddTo(serving::Flags& flags);

  std::shared_ptr<grpc::Channel> GatewayChannel(
      serving::Service& service) const;
  // As the service's own account.
  std::unique_ptr<cluster::Cluster> DialGateway(
      serving::Service& service) const;
  kube::Election::Options ForLease(const serving::Service& service,
                                   std::string name) const;

  std::string gateway;
  std::string advertise;
  absl::Duration lease_duration = absl::Seconds(15);
};

void CollectLeader(bool leading, serving::Samples& samples);
void CollectController(const std::string& name, const Controller& controller,
                       serving::Samples& samples);

// A service's own controllers, which lead when its Lease is ours. Thread-safe.
class Host {
 public:
  Host(serving::Service& service, const HostOptions& options,
       std::string lease);
  // Gives the Lease up, after the last write.
  ~Host();

  // The controller lasts until Clear.
  Controller& Add(Spec spec, std::shared_ptr<Reconciler> reconciler,
                  cluster::Cluster& cluster);
  void Clear();

  cluster::Cluster& gateway() { return *gateway_; }
  const std::function<bool()>& leading() const { return is_leading_; }
  // When the current term began, by the wall clock; InfiniteFuture if none has.
  absl::Time leading_since() const;

 private:
  void SetLeading(bool leading);

  const std::unique_ptr<cluster::Cluster> gateway_;
  const std::function<bool()> is_leading_ = [this] {
    return election_.leading();
  };
  mutable absl::Mutex mutex_;
  bool leading_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time leading_since_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  std::vector<std::unique_ptr<Controller>> controllers_ ABSL_GUARDED_BY(mutex_);
  kube::Election election_;
};

}  // namespace trimtab::engine
