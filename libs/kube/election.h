#pragma once

#include <functional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "libs/kube/client.h"

namespace trimtab::kube {

// Picks one leader among replicas, with a Lease. It compares no clocks between
// machines: a Lease has expired once it has gone unchanged for its duration.
// Thread-safe.
class Election {
 public:
  // Holds the leader's gRPC address on the Lease.
  static constexpr std::string_view kAddressAnnotation = "trimtab.io/address";

  struct Options {
    std::string ns;
    std::string name;
    std::string identity;  // Different for every process.
    std::string address;
    absl::Duration duration = absl::Seconds(15);
  };

  // Calls `on_change`, on a thread of its own, after leading() has changed.
  Election(Client& client, Options options,
           std::function<void(bool leading)> on_change);
  // Gives the Lease up, so that another replica need not wait for it to expire.
  // Stop writing first.
  ~Election();

  // Turns false by the clock alone, a third of the duration before anyone else
  // can take over, so it is right even in a process that was just woken.
  bool leading() const;

  // The leader's address, if another replica holds the Lease.
  std::string OtherLeader() const;

 private:
  absl::Duration Patience() const;
  absl::Status Campaign(const std::stop_token& stop);
  void Release();
  void Loop(const std::stop_token& stop);

  Client& client_;
  const Options options_;
  const std::string collection_;
  const std::function<void(bool)> on_change_;

  // For the election's thread alone.
  std::string seen_version_;
  absl::Time seen_at_;

  mutable absl::Mutex mutex_;
  absl::Time leading_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::string other_leader_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace trimtab::kube
