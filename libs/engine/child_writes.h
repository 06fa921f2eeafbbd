#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "libs/engine/plan.h"
#include "libs/engine/views.h"
#include "libs/engine/writer.h"

namespace trimtab::engine {

struct ChildReport {
  absl::Status error;  // Of a write; the others were still tried.
  std::vector<std::string> waiting;
  std::vector<std::string> conflicts;
  std::vector<std::string> repairs;
};

// Carries out the plan for `desired`. `live` holds the parent's children; other
// objects are looked up when one turns out to be in the way. `before_create` is
// called once, if anything is to be created, and may forbid it.
ChildReport WriteChildren(const Spec& spec, const Parent& parent,
                          std::span<const DesiredChild> desired,
                          const Children& live, Views& views, Writer& writer,
                          absl::FunctionRef<absl::Status()> before_create);

}  // namespace trimtab::engine
