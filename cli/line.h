#pragma once

#include <memory>
#include <string>

#include "cli/session.h"
#include "libs/os/process.h"
#include "libs/serving/channel.h"

namespace trimtab::cli {

// Of a service's Lease: `leader`, `address`, `renewed` and `alive`.
json::Value ReadLease(const json::Value& lease);

// A connection to the leader of one service. It has a short-lived token for the
// account trimtab-cli, and goes through `kubectl port-forward` if that is a
// pod.
class Line {
 public:
  // `lease` is what ReadLease gives.
  static absl::StatusOr<std::unique_ptr<Line>> Open(Session& session,
                                                    const std::string& service,
                                                    const json::Value& lease);
  ~Line() { forwarder_.Stop(absl::ZeroDuration()); }

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  const std::string& token() const { return token_; }

 private:
  Line() = default;

  os::Process forwarder_;
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
};

// A channel that accepts only that service's certificate.
absl::StatusOr<std::shared_ptr<grpc::Channel>> DialService(
    Session& session, const std::string& service, const std::string& address);

}  // namespace trimtab::cli
