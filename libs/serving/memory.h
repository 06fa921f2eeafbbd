#pragma once

#include "absl/time/time.h"

namespace trimtab::serving {

// Call before any thread starts.
void TuneAllocator();

// Hands the memory that a burst of work has freed back to the system.
class MemoryTrimmer {
 public:
  // Call once a second. It trims when the burst is over, or has lasted a while.
  void Tick();

 private:
  absl::Duration cpu_at_tick_;
  absl::Duration cpu_at_trim_;
};

}  // namespace trimtab::serving
