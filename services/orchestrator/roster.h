#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/engine/controller.h"
#include "trimtab/orchestrator/v1/orchestrator.pb.h"

namespace trimtab::orchestrator {

// Every controller of this orchestrator, running or not. Thread-safe.
class Roster {
 public:
  struct Entry {
    std::string name;
    bool built_in = false;
    // Null if it does not run; the next three then say why.
    std::shared_ptr<engine::Controller> controller;
    v1::ControllerInfo::State state = v1::ControllerInfo::STATE_STOPPED;
    std::string reason;
    std::string message;
    // If it runs for an object: the version that this stands for, and whether
    // its status says that the prune brake is engaged.
    std::string uid;
    int64_t generation = 0;
    bool braked = false;

    v1::ControllerInfo Info() const;
    // Whether it is built in, for another project's kinds, and those are not
    // installed. That is no fault.
    bool IsDormant() const;
  };

  // Replaces the entry of that name. Its controller leads when the roster does.
  void Put(Entry entry);
  // The entry's controller makes no more passes once this returns.
  void Remove(const std::string& name);

  std::optional<Entry> Find(const std::string& name) const;
  std::vector<Entry> All() const;

  void SetLeading(bool leading);

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  bool leading_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace trimtab::orchestrator
