#pragma once

#include <cstdint>
#include <string_view>

#include "libs/engine/spec.h"

namespace trimtab::engine {

// What decides when a parent gets its pass, read without building a tree.
struct Glance {
  static Glance At(const Spec& spec, std::string_view parent);

  int64_t generation = 0;
  bool observed = false;  // The ready condition is of that generation.
  bool deleting = false;
  bool orphaning = false;  // It has the garbage collector's finalizer "orphan".
  bool held = false;       // It has ours.
};

}  // namespace trimtab::engine
