// The syntax of Kubernetes names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trimtab::kube {

// Holds a protected child. No Controller can have this name.
inline constexpr char kProtectionFinalizer[] =
    "trimtab.io/suite.wait-for-owner";

// A namespace's name: RFC 1123, up to 63 characters.
bool IsDnsLabel(std::string_view text);
// Most objects' names: such labels joined by dots, up to 253 characters.
bool IsDnsSubdomain(std::string_view text);
// Any object's name: it stays one segment of a URL's path.
bool IsPathSegment(std::string_view text);
bool IsLabelKey(std::string_view text);
bool IsLabelValue(std::string_view text);

// The group of "apps/v1"; empty for "v1".
std::string_view GroupOf(std::string_view api_version);

// "NAMESPACE/NAME", or the name alone if there is no namespace.
std::string QualifiedName(std::string_view ns, std::string_view name);

struct ServiceAccount {
  std::string ns;
  std::string name;

  // Nothing if `user` is not a ServiceAccount's user name.
  static std::optional<ServiceAccount> FromUser(std::string_view user);

  // "system:serviceaccount:NAMESPACE:NAME".
  std::string User() const;
  // "spiffe://TRUST_DOMAIN/ns/NAMESPACE/sa/NAME".
  std::string SpiffeId(std::string_view trust_domain) const;

  auto operator<=>(const ServiceAccount&) const = default;
};

}  // namespace trimtab::kube
