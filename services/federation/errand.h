// What one Propagation needs done on one member, and the doing of it.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <stop_token>
#include <vector>

#include "services/federation/copy_plan.h"
#include "services/federation/inspector.h"
#include "services/federation/member_views.h"
#include "services/federation/standing.h"

namespace trimtab::federation {

struct Delivery {
  Copy copy;
  std::shared_ptr<MemberView> view;
  json::Value live;  // As the view has it.
  Trust trust;
  // The name may be taken by an object that the view cannot show.
  bool look_first = false;
};

struct Errand {
  std::string member;
  kube::ServiceAccount account;
  Owner owner;

  bool adopt = false;
  std::vector<Delivery> deliveries;

  Objects removals;
  // What stays there, and must not go with its Namespace or CRD.
  Objects wanted;
  // Only take the labels off.
  bool keep = false;
  // If set, nothing is removed unless the hub still has the Propagation at this
  // generation: a cache may be behind.
  std::optional<int64_t> generation;
};

// A copy as we left it.
struct Receipt {
  std::string uid;
  std::string resource_version;
  std::string hash;
};

struct Outcome {
  std::map<engine::ObjectId, Receipt> delivered;
  std::set<engine::ObjectId> removed;  // Seen to be gone, or not ours.
  Trouble trouble;
};

// Blocks. All errands are for one member and one account, so that their writes
// can travel together. Returns an outcome for each.
std::vector<Outcome> RunErrands(const Context& context,
                                const Inspector& inspector,
                                std::span<Errand> errands,
                                const std::stop_token& stop);

}  // namespace trimtab::federation
