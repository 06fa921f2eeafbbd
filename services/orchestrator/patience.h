#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "trimtab/orchestrator/v1/orchestrator.pb.h"

namespace trimtab::orchestrator {

// Keeps a restart of the suite out of the status of objects that tell how their
// controllers stand. Thread-safe.
class Patience {
 public:
  // Whether the controller is in a state that passes by itself, and has not
  // been in it for long.
  bool Excuses(const v1::ControllerInfo& info);

 private:
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, absl::Time> since_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::orchestrator
