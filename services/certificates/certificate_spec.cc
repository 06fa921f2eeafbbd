#include "services/certificates/certificate_spec.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/pki/issue.h"

namespace trimtab::certificates {
namespace {

using pki::Usage;

// A Secret holds 1 MiB.
constexpr int64_t kMaxPods = 128;
constexpr size_t kMaxNames = 256;

absl::Status Malformed(std::string_view field, std::string_view value,
                       std::string_view expected) {
  return absl::InvalidArgumentError(
      absl::StrCat(field, ": \"", value, "\" is not ", expected));
}

bool IsUri(std::string_view text) {
  const size_t colon = text.find(':');
  return colon != text.npos && colon + 1 < text.size() &&
         absl::ascii_isalpha(text[0]) &&
         absl::c_all_of(text, absl::ascii_isgraph);
}

absl::Status ReadNames(const json::Value& spec, pki::Profile& profile) {
  for (const std::string& given : json::StringsAt(spec, {"dnsNames"})) {
    const std::string name =
        absl::AsciiStrToLower(absl::StripSuffix(given, "."));
    if (!kube::IsDnsSubdomain(absl::StripPrefix(name, "*.")) ||
        pki::IpBytes(name))
      return Malformed("dnsNames", given, "a DNS name");
    profile.dns_names.insert(name);
  }
  for (const std::string& given : json::StringsAt(spec, {"ipAddresses"})) {
    const auto bytes = pki::IpBytes(given);
    if (!bytes) return Malformed("ipAddresses", given, "an IP address");
    profile.ip_addresses.insert(pki::CanonicalIp(*bytes));
  }
  for (const std::string& given : json::StringsAt(spec, {"uris"})) {
    if (!IsUri(given))
      return Malformed("uris", given, "an absolute URI in ASCII");
    profile.uris.insert(given);
  }
  const size_t count = profile.dns_names.size() + profile.ip_addresses.size() +
                       profile.uris.size();
  if (count > kMaxNames)
    return absl::InvalidArgumentError("a certificate has at most 256 names");
  if (count == 0 && json::StringAt(spec, {"commonName"}).empty())
    return absl::InvalidArgumentError(
        "it needs a name: set dnsNames, ipAddresses, uris or commonName");
  return absl::OkStatus();
}

absl::Status ReadUsages(const json::Value& spec, LeafSpec& leaf) {
  std::set<Usage>& usages = leaf.profile.usages;
  const std::vector<std::string> given = json::StringsAt(spec, {"usages"});
  if (given.empty()) {
    usages.insert(Usage::kKeyEncipherment);
  } else {
    usages = {Usage::kDigitalSignature};  // TLS 1.3 works with no other.
  }
  for (const std::string& name : given) {
    const std::optional<Usage> usage = pki::UsageNamed(name);
    if (!usage || *usage == Usage::kCertSign)
      return Malformed("usages", name, "a usage of a leaf");
    usages.insert(*usage);
  }
  // RFC 8813 and RFC 9295 forbid it for the other keys.
  if (leaf.key.algorithm != pki::KeySpec::Algorithm::kRsa)
    usages.erase(Usage::kKeyEncipherment);
  return absl::OkStatus();
}

}  // namespace

Placement Placement::Read(const json::Value& spec) {
  Placement placement{
      .authority = std::string(json::StringAt(spec, {"authority"})),
      .secret_name = std::string(json::StringAt(spec, {"secretName"})),
      .account = std::string(json::StringAt(spec, {"serviceAccountName"})),
      .stateful_set =
          std::string(json::StringAt(spec, {"perPod", "statefulSet"}))};
  for (const json::Value& each : json::ArrayAt(spec, {"restart"})) {
    placement.restart.push_back(
        {{"apps/v1", std::string(json::StringAt(each, {"kind"}))},
         std::string(json::StringAt(each, {"name"}))});
  }
  return placement;
}

absl::StatusOr<CertificateSpec> CertificateSpec::Read(
    const json::Value& spec, const Settings& settings) {
  CertificateSpec read{.fields = spec};
  LeafSpec& leaf = read.leaf;
  leaf.profile.subject = ReadSubject(spec);
  ABSL_RETURN_IF_ERROR(pki::CheckSubject(leaf.profile));
  ABSL_RETURN_IF_ERROR(ReadNames(spec, leaf.profile));
  ABSL_ASSIGN_OR_RETURN(leaf.key, ReadKeySpec(spec));
  ABSL_RETURN_IF_ERROR(ReadUsages(spec, leaf));
  ABSL_ASSIGN_OR_RETURN(leaf.life,
                        Lifetime::Read(spec, absl::Hours(2160), settings));
  ABSL_ASSIGN_OR_RETURN(read.decoration,
                        ReadDecoration(spec, "secretTemplate"));
  return read;
}

absl::Status Customize(json::Value& spec, std::string_view patch) {
  constexpr std::string_view kOpen[] = {
      "commonName", "subject",    "dnsNames", "ipAddresses", "uris",
      "usages",     "privateKey", "duration", "renewBefore", "secretTemplate"};
  if (patch.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const json::Value changes, json::ParseObject(patch),
                        _.SetPrepend() << "the customizer's patch is ");
  for (const auto& member : changes.get_object()) {
    const std::string_view name = member.key();
    if (!absl::c_linear_search(kOpen, name))
      return absl::InvalidArgumentError(
          absl::StrCat("the customizer may not change ", name));
  }
  json::MergePatch(spec, changes);
  return absl::OkStatus();
}

json::Value PodsOf(const json::Value& stateful_set) {
  return {
      {"statefulSet", engine::ObjectId::Of(stateful_set).name},
      {"serviceName", json::StringAt(stateful_set, {"spec", "serviceName"})},
      {"first", json::IntAt(stateful_set, {"spec", "ordinals", "start"})},
      // Pods that a scale-down has yet to remove still need theirs.
      {"count", std::max(json::IntAt(stateful_set, {"spec", "replicas"}, 1),
                         json::IntAt(stateful_set, {"status", "replicas"}))}};
}

absl::StatusOr<std::map<std::string, LeafSpec>> PodLeaves(
    const LeafSpec& base, const std::string& ns, const json::Value& pods,
    const Settings& settings) {
  const std::string_view name = json::StringAt(pods, {"statefulSet"});
  const std::string_view service = json::StringAt(pods, {"serviceName"});
  const int64_t first = json::IntAt(pods, {"first"});
  const int64_t count = json::IntAt(pods, {"count"});
  if (!kube::IsDnsLabel(service) || count > kMaxPods) {
    return absl::InvalidArgumentError(absl::StrCat(
        "perPod: the StatefulSet ", name,
        " needs a serviceName that is a DNS label, and at most 128 replicas"));
  }
  std::map<std::string, LeafSpec> leaves;
  for (int64_t ordinal = first; ordinal < first + count; ++ordinal) {
    const std::string pod = absl::StrCat(name, "-", ordinal);
    const std::string host = absl::StrCat(pod, ".", service, ".", ns, ".svc");
    (leaves[pod] = base)
        .profile.dns_names.insert(
            {host, absl::StrCat(host, ".", settings.cluster_domain)});
  }
  return leaves;
}

}  // namespace trimtab::certificates
