#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"

namespace trimtab::certificates {

inline constexpr char kRotateAnnotation[] = "trimtab.io/force-rotate";
inline constexpr char kRenewAnnotation[] = "trimtab.io/force-renew";
inline constexpr char kRollbackAnnotation[] = "trimtab.io/roll-back";
inline constexpr char kSkipGateAnnotation[] = "trimtab.io/skip-gate";

// On what is published for an authority, and on acknowledgements.
inline constexpr char kAuthorityLabel[] = "trimtab.io/authority";
// On an object that wants an authority's trust in its caBundle.
inline constexpr char kInjectLabel[] = "trimtab.io/inject-ca";

// What an administrator sets for the whole service.
struct Settings {
  std::string ns = "trimtab-system";
  std::string trust_domain = "cluster.local";
  std::string cluster_domain = "cluster.local";
  std::string service_ip;
  absl::Duration min_duration = absl::Hours(1);
  absl::Duration acknowledge_period = absl::Seconds(20);
  // Names that work as kRotateAnnotation and kRenewAnnotation do.
  std::vector<std::string> rotate_annotations = {kRotateAnnotation};
  std::vector<std::string> renew_annotations = {kRenewAnnotation};
};

}  // namespace trimtab::certificates
