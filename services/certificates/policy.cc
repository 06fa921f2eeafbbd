#include "services/certificates/policy.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "libs/engine/spec.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {
namespace {

// A "*" at either end stands for any text.
bool Matches(std::string_view pattern, std::string_view name) {
  if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
  if (pattern.ends_with('*'))
    return name.starts_with(pattern.substr(0, pattern.size() - 1));
  return pattern == name;
}

bool IsServiceIn(const std::string& ns, std::string_view name,
                 const Settings& settings) {
  const std::string suffix = absl::StrCat(".", ns, ".svc");
  return name.ends_with(suffix) ||
         name.ends_with(absl::StrCat(suffix, ".", settings.cluster_domain));
}

}  // namespace

absl::StatusOr<Policy::IpRange> Policy::IpRange::Parse(
    const std::string& text) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  IpRange range{.bytes = pki::IpBytes(parts.first).value_or("")};
  if (range.bytes.empty() || !absl::SimpleAtoi(parts.second, &range.bits) ||
      range.bits > range.bytes.size() * 8) {
    return absl::InvalidArgumentError(absl::StrCat(
        "grants: \"", text, "\" is not an IP range such as 10.0.0.0/8"));
  }
  return range;
}

bool Policy::IpRange::Contains(const std::string& address) const {
  const std::string other = pki::IpBytes(address).value_or("");
  if (other.size() != bytes.size()) return false;
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((other[bit / 8] ^ bytes[bit / 8]) & (0x80 >> bit % 8)) != 0)
      return false;
  }
  return true;
}

absl::StatusOr<Policy> Policy::Read(const json::Value& authority) {
  Policy policy;
  policy.authority_ = json::StringAt(authority, {"metadata", "name"});
  ABSL_ASSIGN_OR_RETURN(
      policy.namespaces_,
      engine::ReadSelector(json::At(authority, {"spec", "namespaceSelector"})));
  for (const json::Value& each : json::ArrayAt(authority, {"spec", "grants"})) {
    Grant& grant = policy.grants_.emplace_back();
    ABSL_ASSIGN_OR_RETURN(grant.namespaces, engine::ReadSelector(json::At(
                                                each, {"namespaceSelector"})));
    grant.dns_names = json::StringsAt(each, {"dnsNames"});
    grant.uris = json::StringsAt(each, {"uris"});
    grant.common_names = json::StringsAt(each, {"commonNames"});
    for (const std::string& range : json::StringsAt(each, {"ipRanges"})) {
      ABSL_ASSIGN_OR_RETURN(grant.ip_ranges.emplace_back(),
                            IpRange::Parse(range));
    }
  }
  return policy;
}

bool Policy::NeedsLabels() const {
  return !namespaces_.empty() || absl::c_any_of(grants_, [](const Grant& it) {
    return !it.namespaces.empty();
  });
}

absl::Status Policy::Admits(const Applicant& applicant) const {
  if (namespaces_.Matches(applicant.labels)) return absl::OkStatus();
  return Refusal(
      "NamespaceNotSelected",
      absl::StrCat("the namespaceSelector of the CertificateAuthority ",
                   authority_, " does not select the namespace ",
                   applicant.ns));
}

absl::Status Policy::Allows(const Applicant& applicant,
                            const pki::Profile& profile,
                            const Settings& settings) const {
  ABSL_RETURN_IF_ERROR(Admits(applicant));
  const auto any_grant = [&](auto holds) {
    return absl::c_any_of(grants_, [&](const Grant& grant) {
      return grant.namespaces.Matches(applicant.labels) && holds(grant);
    });
  };
  const auto granted = [&](std::vector<std::string> Grant::* patterns,
                           std::string_view name) {
    return any_grant([&](const Grant& grant) {
      return absl::c_any_of(grant.*patterns, [&](const std::string& pattern) {
        return Matches(
            absl::StrReplaceAll(pattern, {{"$NAMESPACE", applicant.ns}}), name);
      });
    });
  };
  // Clients that check a host name must not take a tenant for the suite.
  const auto foreign = [&](std::string_view name) {
    return applicant.ns != settings.ns &&
           IsServiceIn(settings.ns, absl::AsciiStrToLower(name), settings);
  };
  const auto host = [&](std::string_view name) {
    return IsServiceIn(applicant.ns, name, settings) ||
           granted(&Grant::dns_names, name);
  };
  const auto refuse = [&](std::string_view what, std::string_view name) {
    return Refusal(
        "NameNotAllowed",
        absl::StrCat("the CertificateAuthority ", authority_,
                     " does not grant the ", what, " \"", name,
                     "\" to this namespace: use a name under ", applicant.ns,
                     ".svc, or have it added to the authority's spec.grants"));
  };
  for (const std::string& name : profile.dns_names) {
    if (foreign(name) || !host(name)) return refuse("DNS name", name);
  }
  for (const auto& [field, name] : profile.subject) {
    if (field == "CN" &&
        (foreign(name) || !(host(name) || granted(&Grant::common_names, name))))
      return refuse("common name", name);
  }
  for (const std::string& address : profile.ip_addresses) {
    if (!any_grant([&](const Grant& grant) {
          return absl::c_any_of(grant.ip_ranges, [&](const IpRange& it) {
            return it.Contains(address);
          });
        })) {
      return refuse("IP address", address);
    }
  }
  const std::string own =
      kube::ServiceAccount{applicant.ns, applicant.account}.SpiffeId(
          settings.trust_domain);
  for (const std::string& uri : profile.uris) {
    if (!applicant.account.empty() && uri == own) continue;
    if (absl::StartsWithIgnoreCase(
            uri, absl::StrCat("spiffe://", settings.trust_domain, "/"))) {
      return Refusal("NameNotAllowed",
                     absl::StrCat("\"", uri,
                                  "\" is not the SPIFFE ID of the account in "
                                  "spec.serviceAccountName"));
    }
    if (!granted(&Grant::uris, uri)) return refuse("URI", uri);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::certificates
