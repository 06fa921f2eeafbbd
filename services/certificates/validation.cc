#include "services/certificates/validation.h"

#include "absl/status/status_macros.h"
#include "services/certificates/certificate_spec.h"

namespace trimtab::certificates {

absl::StatusOr<v1::ValidateResponse> Validate(
    const Context& context, Desk& desk, const v1::ValidateRequest& request,
    const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const json::Value object,
                        json::ParseObject(request.object()));
  v1::ValidateResponse response;
  if (json::StringAt(object, {"kind"}) == "CertificateAuthority") {
    ABSL_RETURN_IF_ERROR(
        AuthoritySpec::Read(object, context.settings).status());
    return response;
  }
  const Placement placement = Placement::Read(json::At(object, {"spec"}));
  const AuthorityPtr authority = context.keyring.Cached(placement.authority);
  const bool known = authority != nullptr && authority->spec.ok();
  // A customizer may supply what is missing.
  if (known && authority->spec->customizer) return response;
  ABSL_ASSIGN_OR_RETURN(
      const CertificateSpec spec,
      CertificateSpec::Read(json::At(object, {"spec"}), context.settings));
  // Only warnings from here on: the authority may be applied a moment later.
  if (!known) {
    response.add_warnings("there is no valid CertificateAuthority " +
                          placement.authority + " yet");
    return response;
  }
  const Policy& policy = authority->spec->policy;
  ABSL_ASSIGN_OR_RETURN(
      Applicant applicant,
      desk.ApplicantIn(engine::ObjectId::Of(object).ns, policy, stop));
  applicant.account = placement.account;
  if (const absl::Status verdict =
          policy.Allows(applicant, spec.leaf.profile, context.settings);
      !verdict.ok())
    response.add_warnings(verdict.message());
  return response;
}

}  // namespace trimtab::certificates
