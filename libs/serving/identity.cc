#include "libs/serving/identity.h"

#include <grpcpp/security/tls_certificate_provider.h>

#include <algorithm>

#include "absl/status/status_macros.h"
#include "libs/os/file.h"

namespace trimtab::serving {

namespace tls = grpc::experimental;

Identity::Identity()
    : roots_(std::make_shared<Provider>()),
      pair_(std::make_shared<Provider>()),
      both_(std::make_shared<Provider>()),
      material_(std::make_shared<Material>()) {}

absl::StatusOr<std::shared_ptr<Identity>> Identity::Trusting(
    const std::string& pem) {
  auto identity = std::make_shared<Identity>();
  ABSL_RETURN_IF_ERROR(identity->SetTrust(pem));
  return identity;
}

absl::StatusOr<std::shared_ptr<Identity>> Identity::FromFolder(
    const std::string& folder) {
  auto identity = std::make_shared<Identity>();
  ABSL_RETURN_IF_ERROR(identity->Load(folder));
  return identity;
}

absl::Status Identity::SetTrust(const std::string& pem) {
  const absl::MutexLock lock(mutex_);
  if (!pem.empty() && pem == material_->trust) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const auto authorities, pki::Certificate::ParseAll(pem),
                        _.SetPrepend() << "the trust bundle is unreadable: ");
  for (const auto& provider : {roots_, both_})
    ABSL_RETURN_IF_ERROR(provider->UpdateRoot(pem));
  auto next = std::make_shared<Material>(*material_);
  next->trust = pem;
  next->trust_expiry = absl::UnixEpoch();
  for (const pki::Certificate& each : authorities)
    next->trust_expiry =
        std::max(next->trust_expiry, each.validity().not_after);
  material_ = std::move(next);
  return absl::OkStatus();
}

absl::Status Identity::SetPair(const pki::KeyPair& pair) {
  const absl::MutexLock lock(mutex_);
  if (!pair.key_pem.empty() && pair.key_pem == material_->pair.key_pem &&
      pair.certificate_pem == material_->pair.certificate_pem) {
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const pki::Holder holder, pki::Holder::Parse(pair));
  for (const auto& provider : {pair_, both_}) {
    ABSL_RETURN_IF_ERROR(provider->UpdateIdentityKeyCertPair(
        std::vector<tls::IdentityKeyOrSignerCertPair>{
            {pair.key_pem, pair.certificate_pem}}));
  }
  auto next = std::make_shared<Material>(*material_);
  next->pair = pair;
  next->pair_expiry = holder.certificate.validity().not_after;
  material_ = std::move(next);
  return absl::OkStatus();
}

absl::Status Identity::Load(const std::string& folder) {
  pki::KeyPair pair;
  ABSL_ASSIGN_OR_RETURN(const std::string trust,
                        os::ReadFile(folder + "/ca.crt"));
  ABSL_ASSIGN_OR_RETURN(pair.certificate_pem,
                        os::ReadFile(folder + "/tls.crt"));
  ABSL_ASSIGN_OR_RETURN(pair.key_pem, os::ReadFile(folder + "/tls.key"));
  if (const auto loaded = material(); loaded->trust != trust) {
    ABSL_RETURN_IF_ERROR(pki::Holder::Parse(pair).status()).SetPrepend()
        << folder << ": ";
  }
  ABSL_RETURN_IF_ERROR(SetTrust(trust)).SetPrepend() << folder << ": ";
  ABSL_RETURN_IF_ERROR(SetPair(pair)).SetPrepend() << folder << ": ";
  return absl::OkStatus();
}

std::shared_ptr<const Identity::Material> Identity::material() const {
  const absl::ReaderMutexLock lock(mutex_);
  return material_;
}

}  // namespace trimtab::serving
