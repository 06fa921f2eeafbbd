#include "services/orchestrator/patience.h"

#include "libs/os/wait.h"

namespace trimtab::orchestrator {

bool Patience::Excuses(const v1::ControllerInfo& info) {
  const absl::MutexLock lock(mutex_);
  if (info.reason() != "Starting" && info.reason() != "Unreachable" &&
      info.reason() != "PolicyNotEnforced") {
    since_.erase(info.name());
    return false;
  }
  const absl::Time now = os::Monotonic();
  return now - since_.try_emplace(info.name(), now).first->second <
         absl::Seconds(30);
}

}  // namespace trimtab::orchestrator
