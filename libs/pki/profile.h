#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/time.h"

namespace trimtab::pki {

enum class Usage {
  kDigitalSignature,
  kKeyEncipherment,
  kCertSign,
  kServerAuth,
  kClientAuth,
  kCodeSigning,
  kEmailProtection,
};

// As cert-manager spells them, such as "server auth".
std::string_view NameOf(Usage usage);
std::optional<Usage> UsageNamed(std::string_view name);

// What a certificate says about its holder.
struct Profile {
  // OpenSSL's short name, such as "CN", and the value, in the subject's order.
  std::vector<std::pair<std::string, std::string>> subject;
  std::set<std::string> dns_names;
  std::set<std::string> ip_addresses;  // As CanonicalIp gives them.
  std::set<std::string> uris;
  // With kCertSign, it is an authority.
  std::set<Usage> usages = {Usage::kDigitalSignature, Usage::kServerAuth,
                            Usage::kClientAuth};

  // Such as "O=Shop, CN=web".
  std::string SubjectText() const;
};

// Verifiers' clocks may be behind ours by this much.
inline constexpr absl::Duration kBackdate = absl::Hours(1);

struct Validity {
  // From kBackdate before `now`, in whole seconds.
  static Validity From(absl::Time now, absl::Duration life);

  // For one that From made: its `now`.
  absl::Time issued() const { return not_before + kBackdate; }

  absl::Time not_before;
  absl::Time not_after;
};

// The 4 or 16 bytes of an IP address; nothing if it is not one.
std::optional<std::string> IpBytes(const std::string& text);
// The one way to write the address with these bytes.
std::string CanonicalIp(std::string_view bytes);

}  // namespace trimtab::pki
