// The fields that both kinds have. Errors are InvalidArgument and name the
// field.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"
#include "libs/pki/key.h"
#include "libs/pki/profile.h"
#include "services/certificates/settings.h"

namespace trimtab::certificates {

absl::StatusOr<absl::Duration> ReadDuration(const json::Value& holder,
                                            std::string_view name,
                                            absl::Duration otherwise);

struct Lifetime {
  // From `duration` and `renewBefore`.
  static absl::StatusOr<Lifetime> Read(const json::Value& spec,
                                       absl::Duration usual,
                                       const Settings& settings);

  // By the life that the certificate really has, which may be shorter.
  absl::Time RenewalTime(const pki::Validity& validity) const;

  absl::Duration duration;
  absl::Duration renew_before;
};

// From `privateKey`.
absl::StatusOr<pki::KeySpec> ReadKeySpec(const json::Value& spec);

// From `subject` and `commonName`.
decltype(pki::Profile::subject) ReadSubject(const json::Value& spec);

// `labels` and `annotations`, as a merge patch of an object's metadata.
absl::StatusOr<json::Value> ReadDecoration(const json::Value& spec,
                                           std::string_view name);

// Requests that are made by giving an annotation a new value: name to value.
using Tokens = std::map<std::string, std::string>;

Tokens ReadTokens(const json::Value& object,
                  const std::vector<std::string>& names);
bool HasNew(const Tokens& asked, const Tokens& honoured);
json::Value ToJson(const Tokens& tokens);
Tokens TokensFrom(const json::Value& object);

// A Secret's data, decoded.
using Data = std::map<std::string, std::string>;

Data ReadData(const json::Value& secret);
json::Value MakeSecret(const std::string& name, std::string_view type,
                       const Data& data, const json::Value& decoration);

}  // namespace trimtab::certificates
