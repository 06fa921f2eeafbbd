#pragma once

#include <set>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "libs/engine/view.h"
#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::controllers {

inline constexpr char kBrakeCondition[] = "PruneBraked";

// Whether a Controller object is this orchestrator's to run.
bool IsOfClass(const json::Value& controller, const std::string& class_name);
// Whether it may put finalizers on its parents.
bool MayHoldParents(const json::Value& controller);

// Keeps the roster equal to the Controller objects. It runs on every replica,
// so that a standby has its caches warm.
class Supervisor {
 public:
  // `reporter` reconciles Controller objects, and is triggered when the state
  // of one changes.
  Supervisor(const Context& context, engine::Controller& reporter);
  // Takes its controllers off the roster.
  ~Supervisor();

 private:
  void Touch(const std::string& name);
  void Loop(const std::stop_token& stop);
  void Follow(const std::string& name, const absl::Status& policy);
  Roster::Entry Decide(const engine::Parent& object,
                       const Roster::Entry& before, const absl::Status& policy);

  const Context& context_;
  engine::Controller& reporter_;
  absl::Mutex mutex_;
  std::set<std::string> touched_ ABSL_GUARDED_BY(mutex_);
  bool wake_ ABSL_GUARDED_BY(mutex_) = false;
  engine::View view_;
  std::jthread thread_;
};

}  // namespace trimtab::orchestrator::controllers
