// The names that a hub and its members agree on. They outlive a release: change
// them only with a migration.
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "libs/kube/names.h"

namespace trimtab::cluster {

// Only a Secret of this type is ever sent to a member, so that a MemberCluster
// cannot carry off the suite's other Secrets.
inline constexpr char kMemberSecretType[] = "trimtab.io/member-credentials";

// On a member: the name of the hub that put an object there.
inline constexpr char kHubLabel[] = "trimtab.io/hub";
// On the hub: the member that a Lease or a tombstone is about.
inline constexpr char kMemberLabel[] = "trimtab.io/member";
// Followed by a member's name: the Lease that holds its last contact.
inline constexpr char kContactLeasePrefix[] = "trimtab-member-";
// On a Propagation: where it may have copies.
inline constexpr char kInventoryAnnotation[] = "trimtab.io/inventory";
// On a Propagation: the members, parted by commas, that no removal waits for.
inline constexpr char kAbandonAnnotation[] = "trimtab.io/abandon";

// No ServiceAccount of the member can have this name, so a namesake's rights
// are not inherited.
inline std::string UserOnMember(std::string_view hub,
                                const kube::ServiceAccount& account) {
  return absl::StrCat("trimtab:", hub, ":", account.ns, ":", account.name);
}

}  // namespace trimtab::cluster
