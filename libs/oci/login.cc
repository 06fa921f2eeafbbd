#include "libs/oci/login.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace trimtab::oci {
namespace {

std::string Decoded(std::string_view text) {
  std::string plain;
  absl::Base64Unescape(text, &plain);
  return plain;
}

// Docker writes its keys as URLs, with the API's version at the end.
std::string ScopeOf(std::string_view key) {
  for (const char* start : {"https://", "http://"})
    key = absl::StripPrefix(key, start);
  for (const char* end : {"/", "/v1", "/v2"}) key = absl::StripSuffix(key, end);
  return std::string(key == "index.docker.io" ? "docker.io" : key);
}

}  // namespace

std::vector<Login> LoginsIn(const json::Value& secret) {
  const auto file = [&](const char* key) {
    return json::Parse(Decoded(json::StringAt(secret, {"data", key})))
        .value_or(nullptr);
  };
  json::Value entries = json::At(file(".dockerconfigjson"), {"auths"});
  if (entries.is_null()) entries = file(".dockercfg");
  std::vector<Login> logins;
  for (const auto& [key, entry] : json::ObjectAt(entries, {})) {
    Login login{ScopeOf(key), std::string(json::StringAt(entry, {"username"})),
                std::string(json::StringAt(entry, {"password"}))};
    if (const std::string both = Decoded(json::StringAt(entry, {"auth"}));
        !both.empty()) {
      std::pair<std::string, std::string> parts =
          absl::StrSplit(both, absl::MaxSplits(':', 1));
      std::tie(login.user, login.password) = std::move(parts);
    }
    if (!login.password.empty()) logins.push_back(std::move(login));
  }
  return logins;
}

std::optional<Login> LoginFor(const Reference& image,
                              std::span<const Login> logins) {
  std::optional<Login> best;
  for (const Login& login : logins) {
    if ((image.Repository() + "/").starts_with(login.scope + "/") &&
        (!best || login.scope.size() > best->scope.size()))
      best = login;
  }
  return best;
}

}  // namespace trimtab::oci
