#include "services/certificates/renewal.h"

#include <algorithm>

namespace trimtab::certificates {
namespace {

std::string Drift(const LeafSpec& wanted, const pki::Certificate& leaf,
                  const Signing& signing) {
  const pki::Profile has = leaf.profile();
  const pki::Profile& wants = wanted.profile;
  if (has.subject != wants.subject) return "SubjectChanged";
  if (has.dns_names != wants.dns_names ||
      has.ip_addresses != wants.ip_addresses || has.uris != wants.uris)
    return "NamesChanged";
  if (leaf.key_spec() != wanted.key) return "KeyChanged";
  if (has.usages != wants.usages) return "UsagesChanged";
  const pki::Validity validity = leaf.validity();
  const absl::Time end =
      pki::Validity::From(validity.issued(), wanted.life.duration).not_after;
  return validity.not_after == std::min(end, signing.not_after)
             ? ""
             : "DurationChanged";
}

}  // namespace

Renewal PlanRenewal(const LeafSpec& wanted, const pki::KeyPair& stored,
                    const Signing& signing, bool forced, absl::Time now) {
  if (stored.certificate_pem.empty() && stored.key_pem.empty())
    return {"Missing"};
  const absl::StatusOr<pki::Holder> holder = pki::Holder::Parse(stored);
  if (!holder.ok())
    return {absl::IsFailedPrecondition(holder.status()) ? "KeyMismatch"
                                                        : "Damaged"};
  const pki::Certificate& leaf = holder->certificate;
  if (forced) return {"Forced", leaf};
  if (!leaf.IsSignedBy(signing.signer.certificate) ||
      stored.certificate_pem != leaf.Pem() + signing.chain)
    return {"WrongSigner", leaf};
  if (std::string drift = Drift(wanted, leaf, signing); !drift.empty())
    return {std::move(drift), leaf};
  return {now >= RenewalTime(wanted, leaf, signing) ? "Expiring" : "", leaf};
}

absl::Time RenewalTime(const LeafSpec& wanted, const pki::Certificate& leaf,
                       const Signing& signing) {
  const pki::Validity validity = leaf.validity();
  return validity.not_after >= signing.not_after
             ? absl::InfiniteFuture()
             : wanted.life.RenewalTime(validity);
}

}  // namespace trimtab::certificates
