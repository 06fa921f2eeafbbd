#include "services/certificates/signing.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "libs/engine/status.h"
#include "libs/pki/digest.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {

Signing::Signing(pki::Holder signer, std::vector<pki::Certificate> roots,
                 uint64_t epoch, std::string lineage)
    : signer(std::move(signer)),
      roots(std::move(roots)),
      not_after(this->signer.certificate.validity().not_after),
      epoch(epoch),
      signer_id(this->signer.certificate.Fingerprint()),
      lineage(std::move(lineage)) {
  // In an order that a rollback does not change.
  std::ranges::sort(this->roots, {}, &pki::Certificate::Fingerprint);
  for (const pki::Certificate& root : this->roots) trust += root.Pem();
  digest = pki::ShortDigest(trust);
}

absl::StatusOr<Signing> Signing::FromOwnSecret(const Data& data,
                                               absl::Time now) {
  if (!data.contains("tls.crt") || !data.contains("tls.key"))
    return absl::InvalidArgumentError("it needs tls.crt and tls.key");
  ABSL_ASSIGN_OR_RETURN(
      pki::Holder signer,
      pki::Holder::Parse({data.at("tls.crt"), data.at("tls.key")}));
  if (!signer.certificate.IsAuthority())
    return absl::InvalidArgumentError(
        "tls.crt is not a CA that may sign certificates");
  ABSL_RETURN_IF_ERROR(signer.key.spec().Check());
  ABSL_ASSIGN_OR_RETURN(const auto chain,
                        pki::Certificate::ParseAll(data.at("tls.crt")));
  std::vector<pki::Certificate> roots = {chain.back()};
  if (data.contains("ca.crt") && !data.at("ca.crt").empty()) {
    ABSL_ASSIGN_OR_RETURN(roots, pki::Certificate::ParseAll(data.at("ca.crt")),
                          _.SetPrepend() << "ca.crt: ");
  }
  ABSL_RETURN_IF_ERROR(pki::Verify(chain, roots, now)).SetPrepend()
      << "tls.crt is not valid under a root in ca.crt or at its own end: ";
  Signing signing(std::move(signer), std::move(roots), 0, "");
  for (const pki::Certificate& link : chain) {
    if (link.IsSignedBy(link)) break;
    signing.intermediates.push_back(link);
    signing.chain += link.Pem();
    signing.not_after = std::min(signing.not_after, link.validity().not_after);
  }
  return signing;
}

absl::Status Signing::CheckValid(absl::Time now) const {
  if (now < not_after) return absl::OkStatus();
  return Refusal("AuthorityExpired", "the authority's CA expired at " +
                                         engine::Timestamp(not_after));
}

absl::StatusOr<Signing::Leaf> Signing::Issue(const pki::Profile& profile,
                                             pki::KeySpec key,
                                             absl::Duration life,
                                             absl::Time now) const {
  pki::Validity validity = pki::Validity::From(now, life);
  validity.not_after = std::min(validity.not_after, not_after);
  ABSL_ASSIGN_OR_RETURN(pki::KeyPair pair,
                        pki::MakeLeaf(profile, key, validity, signer));
  ABSL_ASSIGN_OR_RETURN(auto links,
                        pki::Certificate::ParseAll(pair.certificate_pem));
  links.insert(links.end(), intermediates.begin(), intermediates.end());
  // A user's own CA may have constraints that the leaf breaks.
  if (const absl::Status verdict = pki::Verify(links, roots, now);
      !verdict.ok()) {
    return Refusal(
        "NotVerified",
        "the new certificate would not be valid under its authority: " +
            std::string(verdict.message()));
  }
  pair.certificate_pem += chain;
  return Leaf{std::move(pair), links.front()};
}

}  // namespace trimtab::certificates
