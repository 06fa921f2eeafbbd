#pragma once

#include <utility>

#include "libs/cluster/cluster.h"
#include "libs/json/json.h"

namespace trimtab::cli {

// A cluster on which every write is a server-side dry run, and is noted. Writes
// come from one thread.
class Rehearsal : public cluster::Cluster {
 public:
  explicit Rehearsal(cluster::Cluster& real) : real_(real) {}

  // Since the last call: for each write that would change something, its
  // `action`, its `object`, and `fields` with a `path`, `before` and `after`.
  // No value of a Secret is among them.
  json::Array TakeChanges() { return std::exchange(changes_, {}); }

  absl::StatusOr<cluster::api::WriteResponse> Write(
      const cluster::api::WriteRequest& request,
      const std::stop_token& stop) override;

  absl::Status Watch(const cluster::api::WatchRequest& request,
                     const std::stop_token& stop,
                     WatchHandler handle) override {
    return real_.Watch(request, stop, handle);
  }
  absl::StatusOr<cluster::api::GetResponse> Get(
      const cluster::api::GetRequest& request,
      const std::stop_token& stop) override {
    return real_.Get(request, stop);
  }
  absl::StatusOr<cluster::api::ListResponse> List(
      const cluster::api::ListRequest& request,
      const std::stop_token& stop) override {
    return real_.List(request, stop);
  }
  absl::StatusOr<cluster::api::DescribeResponse> Describe(
      const cluster::api::DescribeRequest& request,
      const std::stop_token& stop) override {
    return real_.Describe(request, stop);
  }
  absl::StatusOr<cluster::api::AbandonResponse> Abandon(
      const cluster::api::AbandonRequest&, const std::stop_token&) override {
    return absl::UnimplementedError("it has no dry run");
  }

 private:
  cluster::Cluster& real_;
  json::Array changes_;
};

}  // namespace trimtab::cli
