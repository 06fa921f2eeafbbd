#pragma once

#include <map>
#include <set>
#include <string>

#include "libs/cluster/membership.h"
#include "services/federation/propagation.h"

namespace trimtab::federation {

// Where a Propagation may have copies: any of `objects` on any of `members`. It
// is stored on the Propagation before the first write to a member, and nothing
// outside it is ever deleted. Pure. The format outlives a release.
struct Inventory {
  // Removed objects stay listed while a member is away.
  static constexpr size_t kMaxObjects = 1024;

  // Nothing if it has none.
  static std::optional<Inventory> Of(const engine::Parent& propagation);

  std::string Serialize(std::string_view home) const;

  bool operator==(const Inventory&) const = default;

  // Each with its MemberCluster's UID.
  std::map<std::string, std::string> members;
  // Those that the placement has dropped: the recorded intent to remove.
  std::set<std::string> leaving;
  Objects objects;
};

// What must be stored before anything is written to a member, or deleted there.
Inventory PlanInventory(Inventory before, const Propagation& propagation,
                        const Members& joined);

// A namespace that is `home` is left out, since a restore may choose another.
// If there is a home, every object that is read is in it.
json::Array WriteObjects(const Objects& objects, std::string_view home);
Objects ReadObjects(const json::Array& list, std::string_view home);

}  // namespace trimtab::federation
