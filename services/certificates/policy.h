// Which namespaces may use an authority, and for which names. Pure.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"
#include "libs/kube/selector.h"
#include "libs/pki/profile.h"
#include "services/certificates/settings.h"

namespace trimtab::certificates {

struct Applicant {
  std::string ns;
  std::string labels;   // Of the namespace, as a selector takes them.
  std::string account;  // One that the author may impersonate; optional.
};

class Policy {
 public:
  // From a CertificateAuthority.
  static absl::StatusOr<Policy> Read(const json::Value& authority);

  // If not, Applicant::labels may be left empty.
  bool NeedsLabels() const;

  // Refusals with the reasons NamespaceNotSelected and NameNotAllowed.
  absl::Status Admits(const Applicant& applicant) const;
  absl::Status Allows(const Applicant& applicant, const pki::Profile& profile,
                      const Settings& settings) const;

 private:
  struct IpRange {
    static absl::StatusOr<IpRange> Parse(const std::string& text);
    bool Contains(const std::string& address) const;

    std::string bytes;
    size_t bits = 0;
  };

  struct Grant {
    kube::LabelSelector namespaces;
    std::vector<std::string> dns_names;
    std::vector<std::string> uris;
    std::vector<std::string> common_names;
    std::vector<IpRange> ip_ranges;
  };

  std::string authority_;
  kube::LabelSelector namespaces_;
  std::vector<Grant> grants_;
};

}  // namespace trimtab::certificates
