// Further control planes inside a sandbox, to be joined as members.
#pragma once

#include <memory>
#include <string>

#include "libs/sandbox/control_plane.h"

namespace trimtab::sandbox {

// "member-1" for 1.
std::string MemberName(int number);

// Starts it, unless it runs, and adds a context of that name to the hub's
// kubeconfig. It has the hub's options, and the controllers that joining needs.
absl::StatusOr<std::unique_ptr<ControlPlane>> StartMember(
    const ControlPlane& hub, const std::string& name);

}  // namespace trimtab::sandbox
