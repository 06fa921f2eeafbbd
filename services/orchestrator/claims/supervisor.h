#pragma once

#include <map>
#include <string>

#include "libs/claims/definition.h"
#include "services/orchestrator/claims/accounts.h"
#include "services/orchestrator/follower.h"

namespace trimtab::orchestrator::claims {

// In a definition's status.controllers: the kinds that are ready to be watched.
inline constexpr char kCompositeType[] = "compositeResourceType";
inline constexpr char kClaimType[] = "compositeResourceClaimType";

// On a deleted definition, with its UID as the value: no instance was left, and
// its controllers are to stop.
inline constexpr char kStoppedAnnotation[] = "trimtab.io/stopped";

bool IsStopped(const engine::Parent& definition);

// Keeps the claim and composite controllers on the roster equal to what the
// definitions' statuses name.
class Supervisor {
 public:
  // `reporter` reconciles definitions, and is triggered when the state of one's
  // controllers changes.
  Supervisor(const Context& context, engine::Controller& reporter);

  // Takes its controllers off the roster.
  ~Supervisor();

 private:
  void Follow(const std::string& name, const engine::Parent& object,
              const absl::Status& policy);
  std::shared_ptr<engine::Controller> Start(const logic::Definition& definition,
                                            bool claims);
  void Remove(const std::string& name);

  const Context& context_;
  engine::Controller& reporter_;
  // What each definition's controllers were last started with.
  std::map<std::string, logic::Definition> running_;
  // Shared with the controllers, which a pass or a call may keep a little
  // longer.
  const std::shared_ptr<Follower> follower_;
};

}  // namespace trimtab::orchestrator::claims
