#include "libs/serving/memory.h"

#include <malloc.h>
#include <unistd.h>

#include <utility>

#include "libs/os/process.h"

namespace trimtab::serving {

void TuneAllocator() {
  // Left alone, glibc raises both after the first large buffer, and each
  // thread's arena then keeps up to 64 MiB that malloc_trim cannot reach.
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 512 << 10);
  mallopt(M_ARENA_MAX, 4);
}

void MemoryTrimmer::Tick() {
  const absl::Duration cpu = os::Process{.id = getpid()}.CpuTime();
  const bool idle =
      cpu - std::exchange(cpu_at_tick_, cpu) < absl::Milliseconds(20);
  if (cpu - cpu_at_trim_ < (idle ? absl::Milliseconds(20) : absl::Seconds(10)))
    return;
  malloc_trim(0);
  cpu_at_trim_ = cpu;
}

}  // namespace trimtab::serving
