// One pass over one Propagation, across all its members.
#pragma once

#include <map>
#include <optional>

#include "services/federation/inventory.h"
#include "services/federation/link.h"
#include "services/federation/propagations.h"

namespace trimtab::federation {

// What passes remember of a Propagation.
struct Memory {
  std::string uid;
  std::map<std::string, Link> links;
  std::set<std::string> buried;  // Members whose tombstones are written.
  std::optional<bool> orphaned;  // Asked once it is being deleted.
  // For when `kubectl replace` drops the annotation, and as of which
  // generation.
  Inventory inventory;
  int64_t generation = 0;
};

class PropagationPass {
 public:
  PropagationPass(const PropagationParts& parts, const engine::Spec& spec,
                  const Propagation& propagation, const Members& joined,
                  Memory& memory, std::stop_token stop);

  absl::StatusOr<engine::v1::ReconcileResponse> Reconcile();
  absl::StatusOr<engine::v1::FinalizeResponse> Finalize();

 private:
  void Store(const Inventory& inventory, engine::v1::ReconcileResponse& reply);
  std::vector<Standing> ServeSelected();
  // Nothing once the member holds nothing more.
  absl::StatusOr<std::optional<Standing>> Withdraw(const Member& member,
                                                   const std::string& awaited);
  // Nothing once its copies have gone, or have a tombstone.
  absl::StatusOr<std::optional<Trouble>> Clear(const Member& member, bool keep);
  void ForgetRemovedObjects(Inventory& inventory) const;
  absl::Status Record(const Inventory& inventory);
  // Returns whether the member can be worked on.
  bool Reach(const Member& member);

  const PropagationParts& parts_;
  const engine::Spec& spec_;
  const Propagation& propagation_;
  const Members& joined_;
  Memory& memory_;
  const std::stop_token stop_;
  Round round_;
  const std::optional<Inventory> stored_;
  Inventory inventory_;
  v1::GetRequest record_;
  v1::GetResponse recorded_;
};

}  // namespace trimtab::federation
