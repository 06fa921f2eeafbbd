#pragma once

#include <string>

#include "services/orchestrator/built_in.h"
#include "services/orchestrator/follower.h"

namespace trimtab::orchestrator::controllers {

// Whether a Controller object is this orchestrator's to run.
bool IsOfClass(const json::Value& controller, const std::string& class_name);
// Whether it may put finalizers on its parents.
bool MayHoldParents(const json::Value& controller);

// Keeps the roster equal to the Controller objects.
class Supervisor {
 public:
  // `reporter` reconciles Controller objects, and is triggered when the state
  // of one changes.
  Supervisor(const Context& context, engine::Controller& reporter);
  // Takes its controllers off the roster.
  ~Supervisor();

 private:
  void Follow(const std::string& name, const engine::Parent& object,
              const absl::Status& policy);
  Roster::Entry Decide(const engine::Parent& object,
                       const Roster::Entry& before, const absl::Status& policy);

  const Context& context_;
  engine::Controller& reporter_;
  // Shared with the controllers, which a pass or a call may keep a little
  // longer.
  const std::shared_ptr<Follower> follower_;
};

}  // namespace trimtab::orchestrator::controllers
