#pragma once

#include <span>
#include <string>
#include <vector>

#include "libs/engine/parent_writes.h"
#include "libs/engine/plan.h"

namespace trimtab::engine {

// "Drop" on a child has it created with a plain create, which drops the fields
// that its kind lacks. An apply refuses them.
inline constexpr char kUnknownFieldsAnnotation[] = "trimtab.io/unknown-fields";

struct ChildReport {
  absl::Status error;  // Of a write; the others were still tried.
  std::vector<std::string> waiting;
  std::vector<std::string> conflicts;
  std::vector<std::string> repairs;
};

// Carries out `steps`, the plan for `desired`. `live` holds the parent's
// children; other objects are looked up when one turns out to be in the way.
ChildReport WriteChildren(const PassParts& parts, ParentWriter& own,
                          std::span<const DesiredChild> desired,
                          std::vector<Step> steps, const Children& live);

}  // namespace trimtab::engine
