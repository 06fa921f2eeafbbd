#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/cluster/cluster.h"

namespace trimtab::rig {

// Objects by "NAMESPACE/NAME", each as "UID@RESOURCE_VERSION".
using Versions = std::map<std::string, std::string>;

// What a fresh list of `query` gives the administrator.
Versions FreshList(const cluster::api::Query& query);

// A subscriber that replays all that it is sent, and fails the test on a
// message that breaks the gateway's contract.
class History {
 public:
  History(std::unique_ptr<cluster::Cluster> cluster,
          cluster::api::WatchRequest request);
  History(std::unique_ptr<cluster::Cluster> cluster,
          const cluster::api::Query& query);
  ~History();

  // A paused subscriber does not read its stream.
  void SetPaused(bool paused);
  // Leaves its stream and resumes on another.
  void MoveTo(std::unique_ptr<cluster::Cluster> cluster);

  Versions view() const;
  std::string Object(const std::string& key) const;
  // "ADDED name" and so on, and "START_OVER_…" and "SYNCED", in order.
  std::vector<std::string> log() const;
  // Such as "STATE_FORBIDDEN: why"; "" before the first message.
  std::string state() const;
  // Set if the stream has ended for good.
  absl::Status error() const;
  size_t largest_message() const;

  // Whether it is serving, and holds what a fresh list gives.
  bool Current() const;

 private:
  void Start();
  void Read(const cluster::api::WatchResponse& message)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Replay(const cluster::api::Event& event)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::unique_ptr<cluster::Cluster> cluster_;
  const cluster::api::WatchRequest request_;
  mutable absl::Mutex mutex_;
  bool reading_ ABSL_GUARDED_BY(mutex_) = true;
  std::string token_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> objects_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::map<std::string, std::string>> snapshot_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, uint64_t> newest_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> log_ ABSL_GUARDED_BY(mutex_);
  std::string state_ ABSL_GUARDED_BY(mutex_);
  absl::Status error_ ABSL_GUARDED_BY(mutex_);
  size_t largest_message_ ABSL_GUARDED_BY(mutex_) = 0;
  std::jthread thread_;
};

}  // namespace trimtab::rig
