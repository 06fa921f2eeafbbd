// The ways in which an authority gets its key and its leaves their Secrets.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "libs/engine/replies.h"
#include "services/certificates/certificate_spec.h"
#include "services/certificates/context.h"

namespace trimtab::certificates {

using ReconcileRequest = engine::v1::ReconcileRequest;
using ReconcileResponse = engine::v1::ReconcileResponse;

// One pass over a CertificateAuthority.
struct AuthorityPass {
  const ReconcileRequest& request;
  const json::Value& object;
  const AuthoritySpec& spec;
  absl::Time now;
  std::stop_token stop;

  ReconcileResponse& reply;
  json::Value status = json::Object();
  // From what is stored, never from what is about to be.
  std::optional<Signing> signing;
};

// One pass over a Certificate whose names the policy allows.
struct CertificatePass {
  const ReconcileRequest& request;
  const json::Value& object;
  const Placement& placement;
  const CertificateSpec& spec;
  const Authority& authority;
  const AuthoritySpec& authority_spec;
  std::stop_token stop;

  ReconcileResponse& reply;
  // The pods of its StatefulSet as they were last seen; null and unset if
  // never.
  json::Value set;
  std::optional<std::map<std::string, LeafSpec>> pods;
  bool set_missing = false;

  // Stands for what the Secret holds; empty while that is about to change.
  std::string content;
};

// The Secret that the Certificate names, whoever owns it; null if there is
// none.
absl::StatusOr<json::Value> ReadSecret(const Context& context,
                                       const CertificatePass& pass);
// The refusal ChildConflict, and a timer: no watch shows that Secret go.
absl::Status Conflict(CertificatePass& pass, std::string_view message);

// Both fill in the pass. A failure, or a Refusal, discards all that they did.
// Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual absl::Status Tend(AuthorityPass& pass) = 0;
  virtual absl::Status Provide(CertificatePass& pass) = 0;
};

// By the name that spec.backend has for each.
using Backends = std::map<std::string, std::shared_ptr<Backend>>;

std::shared_ptr<Backend> SelfManagedBackend(const Context& context);
std::shared_ptr<Backend> OwnSecretBackend(const Context& context);
std::shared_ptr<Backend> CertManagerBackend(const Context& context);

}  // namespace trimtab::certificates
