#pragma once

#include <stop_token>

#include "services/federation/context.h"

namespace trimtab::federation {

// The gateway's calls about members, as the service itself.
class Inspector {
 public:
  explicit Inspector(const Context& context)
      : channel_(context.gateway),
        token_(serving::TokenFile(context.service.options().token_file)) {}

  absl::StatusOr<cluster::api::ProbeResponse> Probe(
      const std::string& member, const std::stop_token& stop) const;
  absl::StatusOr<cluster::api::SurveyResponse> Survey(
      const cluster::api::SurveyRequest& request,
      const std::stop_token& stop) const;

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const serving::TokenSource token_;
};

}  // namespace trimtab::federation
