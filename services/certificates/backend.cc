#include "services/certificates/backend.h"

#include "services/certificates/refusal.h"

namespace trimtab::certificates {

absl::StatusOr<json::Value> ReadSecret(const Context& context,
                                       const CertificatePass& pass) {
  const engine::Spec as_service;
  const engine::Kind secrets = {"v1", "Secret"};
  return engine::Writer(context.host.gateway(), as_service,
                        context.host.leading(), pass.stop)
      .Read(secrets, {secrets, engine::ObjectId::Of(pass.object).ns,
                      pass.placement.secret_name});
}

absl::Status Conflict(CertificatePass& pass, std::string_view message) {
  engine::RequeueAfter(pass.reply, absl::Seconds(15));
  return Refusal("ChildConflict", message);
}

}  // namespace trimtab::certificates
