#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "trimtab/gateway/v1/gateway.pb.h"

namespace trimtab::cluster {

namespace api = ::trimtab::gateway::v1;

inline constexpr int kMaxWritesPerBatch = 256;

// One Kubernetes cluster, reached directly or through the gateway. The messages
// are the gateway's, and gateway.proto says what they mean. Every call blocks,
// and returns soon after `stop` is requested. Thread-safe.
class Cluster {
 public:
  using WatchHandler = absl::FunctionRef<void(api::WatchResponse&)>;

  virtual ~Cluster() = default;

  // Calls `handle` with each message, and resumes by itself after any outage.
  // Returns Cancelled, or the error of a request that can never work.
  virtual absl::Status Watch(const api::WatchRequest& request,
                             const std::stop_token& stop,
                             WatchHandler handle) = 0;

  virtual absl::StatusOr<api::GetResponse> Get(const api::GetRequest& request,
                                               const std::stop_token& stop) = 0;
  virtual absl::StatusOr<api::ListResponse> List(
      const api::ListRequest& request, const std::stop_token& stop) = 0;
  virtual absl::StatusOr<api::WriteResponse> Write(
      const api::WriteRequest& request, const std::stop_token& stop) = 0;
  virtual absl::StatusOr<api::DescribeResponse> Describe(
      const api::DescribeRequest& request, const std::stop_token& stop) = 0;
  virtual absl::StatusOr<api::AbandonResponse> Abandon(
      const api::AbandonRequest& request, const std::stop_token& stop) = 0;
};

// Calls `visit` with each object of every page, until it fails.
absl::Status ListAll(Cluster& cluster, api::ListRequest request,
                     const std::stop_token& stop,
                     absl::FunctionRef<absl::Status(const std::string&)> visit);

// The object that a batch of one write left, or the error of either.
absl::StatusOr<std::string> WriteOne(Cluster& cluster,
                                     const api::WriteRequest& request,
                                     const std::stop_token& stop);

api::Kind MakeKind(std::string_view api_version, std::string_view kind);

absl::Status StatusOf(const api::WriteResult& result);

// A message that says only that `trouble` holds the stream up.
api::WatchResponse StateMessage(const absl::Status& trouble);

// Whether a watch that failed so would fail again whatever happens.
bool IsFinal(const absl::Status& status);

}  // namespace trimtab::cluster
