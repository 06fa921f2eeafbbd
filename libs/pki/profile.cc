#include "libs/pki/profile.h"

#include <arpa/inet.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"

namespace trimtab::pki {
namespace {

constexpr auto kUsageNames = std::to_array<std::string_view>(
    {"digital signature", "key encipherment", "cert sign", "server auth",
     "client auth", "code signing", "email protection"});

}  // namespace

std::string_view NameOf(Usage usage) {
  return kUsageNames[static_cast<size_t>(usage)];
}

std::optional<Usage> UsageNamed(std::string_view name) {
  for (size_t i = 0; i < kUsageNames.size(); ++i) {
    if (kUsageNames[i] == name) return static_cast<Usage>(i);
  }
  return std::nullopt;
}

std::string Profile::SubjectText() const {
  return absl::StrJoin(subject, ", ", absl::PairFormatter("="));
}

Validity Validity::From(absl::Time now, absl::Duration life) {
  const absl::Time second = absl::FromUnixSeconds(absl::ToUnixSeconds(now));
  return {second - kBackdate, second + absl::Ceil(life, absl::Seconds(1))};
}

std::optional<std::string> IpBytes(const std::string& text) {
  const bool six = absl::StrContains(text, ':');
  std::string bytes(six ? 16 : 4, '\0');
  if (absl::StrContains(text, '\0') ||
      inet_pton(six ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1)
    return std::nullopt;
  return bytes;
}

std::string CanonicalIp(std::string_view bytes) {
  char text[INET6_ADDRSTRLEN] = "";
  if (bytes.size() == 4 || bytes.size() == 16)
    inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, &bytes[0], text,
              sizeof text);
  return text;
}

}  // namespace trimtab::pki
