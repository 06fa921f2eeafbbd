#include "services/gateway/member_config.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/cluster/membership.h"

namespace trimtab::gateway {
namespace {

// The API server has checked that it is base64.
std::string Decoded(const json::Value& holder, json::Path path) {
  std::string bytes;
  absl::Base64Unescape(json::StringAt(holder, path), &bytes);
  return bytes;
}

}  // namespace

absl::StatusOr<kube::Config> ReadMemberConfig(const json::Value& spec,
                                              const json::Value& secret) {
  const auto unusable = [&](std::string_view why) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the Secret ", json::StringAt(secret, {"metadata", "name"}), " ", why));
  };
  if (json::StringAt(secret, {"type"}) != cluster::kMemberSecretType)
    return unusable(
        absl::StrCat("needs the type ", cluster::kMemberSecretType));
  // The CRD's schema keeps both URLs to a scheme, a host and, for the server, a
  // path.
  kube::Config config{
      .server =
          std::string(absl::StripSuffix(json::StringAt(spec, {"server"}), "/")),
      .tls_server_name = std::string(json::StringAt(spec, {"tlsServerName"})),
      .proxy_url = std::string(json::StringAt(spec, {"proxyURL"})),
      .ca_pem = Decoded(spec, {"caBundle"}),
      .token = {.content = Decoded(secret, {"data", "token"})},
      .client_certificate = {.content = Decoded(secret, {"data", "tls.crt"})},
      .client_key = {.content = Decoded(secret, {"data", "tls.key"})}};
  if (config.client_certificate.empty() != config.client_key.empty() ||
      (config.token.empty() && config.client_key.empty())) {
    return unusable(
        "needs the key token, or both tls.crt and tls.key; a kubeconfig is "
        "never read");
  }
  return config;
}

}  // namespace trimtab::gateway
