// Joining a cluster to the hub, and leaving. Both can be run again after a
// failure.
#pragma once

#include <string>
#include <vector>

#include "cli/session.h"

namespace trimtab::cli {

// A member, and where the user's own credentials for it are.
struct MemberAccess {
  std::string name;
  std::string context;     // The member's name if empty.
  std::string kubeconfig;  // The hub's if empty.
};

struct JoinOptions {
  MemberAccess member;
  std::string server;
  std::string hub_name;
  bool replace_hub = false;
  std::vector<std::string> labels;  // KEY=VALUE
  std::vector<std::string> grants;  // NAMESPACE/ACCOUNT
  std::string role = "edit";
  std::vector<std::string> grant_namespaces;
  bool cluster_wide = false;
};

// What was done, for a person.
using Deeds = std::vector<std::string>;

absl::StatusOr<Deeds> Join(Session& hub, const JoinOptions& options);

// Deletes no copy. With `hub_only` it does not touch the member.
absl::StatusOr<Deeds> Leave(Session& hub, const MemberAccess& member,
                            bool hub_only);

}  // namespace trimtab::cli
