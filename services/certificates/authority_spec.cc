#include "services/certificates/authority_spec.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/spec.h"
#include "libs/pki/digest.h"
#include "libs/pki/issue.h"

namespace trimtab::certificates {
namespace {

std::optional<HookAddress> ReadHook(const json::Value& hook) {
  if (hook.is_null()) return std::nullopt;
  return HookAddress{
      std::string(json::StringAt(hook, {"address"})),
      {std::string(json::StringAt(hook, {"serviceAccount", "namespace"})),
       std::string(json::StringAt(hook, {"serviceAccount", "name"}))}};
}

absl::Status ReadRotation(const json::Value& rotation, AuthoritySpec& spec) {
  const absl::Duration window = spec.life.renew_before;
  ABSL_ASSIGN_OR_RETURN(
      spec.overlap,
      ReadDuration(rotation, "overlap", std::min(absl::Hours(24), window / 6)));
  ABSL_ASSIGN_OR_RETURN(spec.settle,
                        ReadDuration(rotation, "settle",
                                     std::min(absl::Seconds(30), window / 12)));
  if (3 * (spec.overlap + spec.settle) > window) {
    return absl::InvalidArgumentError(absl::StrCat(
        "rotation: three gates of overlap and settle do not fit into the ",
        absl::FormatDuration(window),
        " of renewBefore, so the CA would expire first"));
  }
  spec.proceed_at_deadline = json::StringAt(rotation, {"atDeadline"}) != "Wait";
  spec.reissues_per_second =
      static_cast<int>(json::IntAt(rotation, {"reissuesPerSecond"}, 50));
  spec.check = ReadHook(json::At(rotation, {"check"}));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<AuthoritySpec> AuthoritySpec::Read(const json::Value& authority,
                                                  const Settings& settings) {
  AuthoritySpec spec{
      .name = std::string(json::StringAt(authority, {"metadata", "name"})),
      .backend = std::string(json::StringAt(authority, {"spec", "backend"})),
      .fields = json::At(authority, {"spec"})};
  json::Value& fields = spec.fields;
  if (json::StringAt(fields, {"commonName"}).empty())
    json::Ensure(fields, {"commonName"}) = spec.name;
  spec.profile.subject = ReadSubject(fields);
  ABSL_RETURN_IF_ERROR(pki::CheckSubject(spec.profile));
  ABSL_ASSIGN_OR_RETURN(spec.key, ReadKeySpec(fields));
  ABSL_ASSIGN_OR_RETURN(spec.life,
                        Lifetime::Read(fields, absl::Hours(8760), settings));
  ABSL_ASSIGN_OR_RETURN(spec.issue_duration,
                        ReadDuration(fields, "issueDuration", absl::Hours(24)));
  if (spec.issue_duration < settings.min_duration) {
    return absl::InvalidArgumentError(
        "issueDuration is at least " +
        absl::FormatDuration(settings.min_duration));
  }
  ABSL_RETURN_IF_ERROR(ReadRotation(json::At(fields, {"rotation"}), spec));
  ABSL_ASSIGN_OR_RETURN(spec.policy, Policy::Read(authority));
  if (const json::Value& bundle = json::At(fields, {"bundle"});
      bundle.is_object()) {
    ABSL_ASSIGN_OR_RETURN(
        spec.bundle_namespaces,
        engine::ReadSelector(json::At(bundle, {"namespaceSelector"})));
  }
  spec.customizer = ReadHook(json::At(fields, {"customizer"}));
  ABSL_ASSIGN_OR_RETURN(spec.decoration,
                        ReadDecoration(fields, "objectTemplate"));
  json::Ensure(spec.decoration, {"labels", kAuthorityLabel}) = spec.name;
  return spec;
}

std::string AuthoritySpec::Shape() const {
  return pki::ShortDigest(
      absl::StrCat(profile.SubjectText(), "\n", key.ToString()));
}

std::string SecretNameOf(const json::Value& authority) {
  if (json::StringAt(authority, {"spec", "backend"}) == "secret")
    return std::string(json::StringAt(authority, {"spec", "secret", "name"}));
  return absl::StrCat("trimtab-ca-",
                      json::StringAt(authority, {"metadata", "name"}));
}

}  // namespace trimtab::certificates
