// Decides what to do about children. Pure.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "libs/engine/desired.h"
#include "libs/engine/marks.h"

namespace trimtab::engine {

using Children = std::map<ObjectId, json::Value>;

struct Step {
  enum class Action {
    kNothing,
    kCreate,
    kUpdate,
    kMend,      // Merge `patch`, then plan again.
    kWait,      // `note` says for what.
    kConflict,  // `note` says with whom.
  };

  Action action = Action::kNothing;
  json::Value patch;
  // For kUpdate, set if it repairs someone's change.
  std::string note;
};

// That the object is being deleted, and whose finalizers hold it.
std::string DescribeDeletion(const json::Value& object);

// `live` is the object of that name, whoever owns it; null if there is none.
Step PlanChild(const Spec& spec, const Parent& parent,
               const DesiredChild& child, const json::Value* live);

// One step for each of `desired`. A child waits while one that it comes after
// is not ready, or is itself about to be written.
std::vector<Step> PlanChildren(const Spec& spec, const Parent& parent,
                               std::span<const DesiredChild> desired,
                               const Children& live);

// The children to delete if `desired` is the complete set.
std::vector<const json::Value*> PlanPrune(std::span<const DesiredChild> desired,
                                          const Children& children);

// The parent's record once `steps` are taken. It keeps what `children` still
// need.
Record PlanRecord(const Spec& spec, const Record& before,
                  std::span<const DesiredChild> desired,
                  std::span<const Step> steps, const Children& children);

}  // namespace trimtab::engine
