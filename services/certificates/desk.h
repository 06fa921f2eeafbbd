#pragma once

#include <stop_token>

#include "libs/serving/rate_limits.h"
#include "libs/serving/registrar.h"
#include "services/certificates/context.h"

namespace trimtab::certificates {

v1::Bundle BundleOf(const Signing& signing);

// What the RPCs of certificates.proto do for a caller that has been authorized.
// Thread-safe.
class Desk {
 public:
  Desk(const Context& context, cluster::Cluster& direct,
       absl::Duration review_period)
      : context_(context), direct_(direct), namespaces_(review_period) {}

  absl::StatusOr<v1::IssueResponse> Issue(const kube::ServiceAccount& caller,
                                          const v1::IssueRequest& request,
                                          const std::stop_token& stop);
  absl::StatusOr<v1::AcknowledgeResponse> Acknowledge(
      const kube::ServiceAccount& caller, bool holds,
      const v1::AcknowledgeRequest& request, const std::stop_token& stop);
  absl::StatusOr<v1::RotateResponse> Rotate(const v1::RotateRequest& request,
                                            const std::stop_token& stop);

  // One that can sign, at `epoch` or later.
  absl::StatusOr<AuthorityPtr> Find(const std::string& name, uint64_t epoch,
                                    const std::stop_token& stop);

  // With the namespace's labels, if the policy needs them.
  absl::StatusOr<Applicant> ApplicantIn(const std::string& ns,
                                        const Policy& policy,
                                        const std::stop_token& stop);

  // The service's own way in, which needs neither a token nor a certificate.
  std::unique_ptr<serving::Registrar> For(kube::ServiceAccount self);

 private:
  absl::Status Admit(const Authority& authority, const std::string& ns,
                     const std::stop_token& stop);
  // For calls that make us ask the API server.
  absl::Status Throttle(const kube::ServiceAccount& caller);

  const Context& context_;
  cluster::Cluster& direct_;
  kube::VerdictCache namespaces_;
  serving::RateLimits limits_;
};

}  // namespace trimtab::certificates
