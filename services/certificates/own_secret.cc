// The backend "secret": a user's own CA, which is read and never written.
#include "absl/status/status_macros.h"
#include "services/certificates/issuer.h"

namespace trimtab::certificates {
namespace {

class OwnSecret : public Issuer {
 public:
  using Issuer::Issuer;

  absl::Status Tend(AuthorityPass& pass) override {
    context_.keyring.Reconsider(pass.spec.name);
    ABSL_ASSIGN_OR_RETURN(const AuthorityPtr authority,
                          context_.keyring.Find(pass.spec.name, 0, pass.stop));
    // One that is not valid yet will be.
    engine::RequeueAt(pass.reply,
                      authority->signing.ok() ? authority->signing->not_after
                                              : pass.now + absl::Minutes(1),
                      pass.now);
    ABSL_ASSIGN_OR_RETURN(pass.signing, authority->signing);
    return absl::OkStatus();
  }
};

}  // namespace

std::shared_ptr<Backend> OwnSecretBackend(const Context& context) {
  return std::make_shared<OwnSecret>(context);
}

}  // namespace trimtab::certificates
