// The slow chores on one member: tombstones, and the search for unclaimed
// copies.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "services/federation/inspector.h"
#include "services/federation/member.h"
#include "services/federation/waker.h"

namespace trimtab::federation {

struct SweepParts {
  const Context& context;
  const Inspector& inspector;
  const Waker& waker;
};

// Removes what the tombstone in that ConfigMap names, and then the ConfigMap.
// Blocks. An error says what is left.
absl::Status Honour(const SweepParts& parts, const Member& member,
                    const json::Value& config_map, const std::stop_token& stop);

// The copies of this hub that no Propagation lists. Blocks.
absl::StatusOr<std::vector<json::Value>> FindUnclaimed(
    const SweepParts& parts, const Member& member, const std::stop_token& stop);

// Drops those that one of `propagations` lists.
void DropClaimed(const std::vector<store::ObjectPtr>& propagations,
                 const Member& member, std::vector<json::Value>& copies);

}  // namespace trimtab::federation
