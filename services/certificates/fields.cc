#include "services/certificates/fields.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/kube/names.h"

namespace trimtab::certificates {

absl::StatusOr<absl::Duration> ReadDuration(const json::Value& holder,
                                            std::string_view name,
                                            absl::Duration otherwise) {
  const std::string_view text = json::StringAt(holder, {name});
  if (text.empty()) return otherwise;
  absl::Duration duration;
  if (absl::ParseDuration(text, &duration) &&
      duration >= absl::ZeroDuration() &&
      duration <= absl::Hours(24 * 365 * 100)) {
    return duration;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      name, " is \"", text,
      "\", and must be a duration such as 2160h or 90m, of up to 100 years"));
}

absl::StatusOr<Lifetime> Lifetime::Read(const json::Value& spec,
                                        absl::Duration usual,
                                        const Settings& settings) {
  Lifetime life;
  ABSL_ASSIGN_OR_RETURN(life.duration, ReadDuration(spec, "duration", usual));
  ABSL_ASSIGN_OR_RETURN(life.renew_before,
                        ReadDuration(spec, "renewBefore", life.duration / 3));
  if (life.duration < settings.min_duration) {
    return absl::InvalidArgumentError(
        "duration is at least " + absl::FormatDuration(settings.min_duration));
  }
  // Otherwise each certificate would be due as soon as it is made.
  const absl::Duration rest =
      std::max(settings.min_duration / 12, absl::Seconds(1));
  if (life.renew_before == absl::ZeroDuration() ||
      life.duration - life.renew_before < rest) {
    return absl::InvalidArgumentError(
        absl::StrCat("renewBefore must be above zero, and at least ",
                     absl::FormatDuration(rest), " less than the duration of ",
                     absl::FormatDuration(life.duration)));
  }
  return life;
}

absl::Time Lifetime::RenewalTime(const pki::Validity& validity) const {
  const absl::Duration life = validity.not_after - validity.issued();
  return validity.not_after - (renew_before < life ? renew_before : life / 3);
}

absl::StatusOr<pki::KeySpec> ReadKeySpec(const json::Value& spec) {
  using Algorithm = pki::KeySpec::Algorithm;
  const std::string_view name =
      json::StringAt(spec, {"privateKey", "algorithm"});
  pki::KeySpec key{name.empty() || name == "ECDSA" ? Algorithm::kEcdsa
                   : name == "RSA"                 ? Algorithm::kRsa
                   : name == "Ed25519"             ? Algorithm::kEd25519
                                                   : Algorithm::kOther};
  key.bits = static_cast<int>(std::clamp<int64_t>(
      json::IntAt(spec, {"privateKey", "size"},
                  key.algorithm == Algorithm::kRsa ? 2048 : 256),
      0, 1 << 20));
  ABSL_RETURN_IF_ERROR(key.Check()).SetPrepend() << "privateKey: ";
  // OpenSSL rounds other sizes, and the key would then never match the spec.
  if (key.algorithm == Algorithm::kRsa && key.bits % 1024 != 0)
    return absl::InvalidArgumentError(
        "privateKey: an RSA key has 2048, 3072 or 4096 bits");
  return key;
}

decltype(pki::Profile::subject) ReadSubject(const json::Value& spec) {
  decltype(pki::Profile::subject) subject;
  for (const auto& [field, name] : {std::pair{"countries", "C"},
                                    {"provinces", "ST"},
                                    {"localities", "L"},
                                    {"streetAddresses", "street"},
                                    {"postalCodes", "postalCode"},
                                    {"organizations", "O"},
                                    {"organizationalUnits", "OU"}}) {
    for (std::string& value : json::StringsAt(spec, {"subject", field}))
      subject.emplace_back(name, std::move(value));
  }
  if (const auto name = json::StringAt(spec, {"commonName"}); !name.empty())
    subject.emplace_back("CN", name);
  if (const auto number = json::StringAt(spec, {"subject", "serialNumber"});
      !number.empty())
    subject.emplace_back("serialNumber", number);
  return subject;
}

absl::StatusOr<json::Value> ReadDecoration(const json::Value& spec,
                                           std::string_view name) {
  json::Value decoration = json::Object();
  for (const std::string_view part : {"labels", "annotations"}) {
    for (const auto& [key, value] : json::ObjectAt(spec, {name, part})) {
      const std::string_view text = key;
      const bool valid =
          kube::IsLabelKey(text) && value.is_string() &&
          (part != "labels" || kube::IsLabelValue(value.get_string()));
      if (!valid || absl::StrContains(text, "trimtab.io/")) {
        return absl::InvalidArgumentError(absl::StrCat(
            name, ".", part, ": \"", text,
            valid ? "\" is reserved" : "\" or its value is malformed"));
      }
      json::Ensure(decoration, {part, text}) = value;
    }
  }
  return decoration;
}

Tokens ReadTokens(const json::Value& object,
                  const std::vector<std::string>& names) {
  Tokens tokens;
  for (const std::string& name : names) {
    const std::string_view value =
        json::StringAt(object, {"metadata", "annotations", name});
    if (!value.empty() && value != "false") tokens[name] = value;
  }
  return tokens;
}

bool HasNew(const Tokens& asked, const Tokens& honoured) {
  return !std::ranges::includes(honoured, asked);
}

json::Value ToJson(const Tokens& tokens) {
  json::Object object;
  for (const auto& [name, value] : tokens) object[name] = value;
  return object;
}

Tokens TokensFrom(const json::Value& object) {
  Tokens tokens;
  for (const auto& [name, value] : json::ObjectAt(object, {}))
    tokens[name] = json::StringAt(value, {});
  return tokens;
}

Data ReadData(const json::Value& secret) {
  Data data;
  for (const auto& [name, value] : json::ObjectAt(secret, {"data"}))
    absl::Base64Unescape(json::StringAt(value, {}), &data[name]);
  return data;
}

json::Value MakeSecret(const std::string& name, std::string_view type,
                       const Data& data, const json::Value& decoration) {
  json::Value secret = {{"apiVersion", "v1"},
                        {"kind", "Secret"},
                        {"metadata", decoration},
                        {"type", type}};
  json::Ensure(secret, {"metadata", "name"}) = name;
  for (const auto& [key, value] : data)
    json::Ensure(secret, {"data", key}) = absl::Base64Escape(value);
  return secret;
}

}  // namespace trimtab::certificates
