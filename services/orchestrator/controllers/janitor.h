#pragma once

#include <string>
#include <thread>
#include <vector>

#include "libs/engine/view.h"
#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::controllers {

// On a Controller: the newest parents that were let go with no cleanup, one a
// line.
inline constexpr char kAbandonedAnnotation[] = "trimtab.io/abandoned";

// The parents, as "NAMESPACE/NAME", that have `spec`'s finalizer, found with
// the gateway's rights and not the account's. `ns` is empty for all.
absl::StatusOr<std::vector<std::string>> FindHeld(cluster::Cluster& cluster,
                                                  const engine::Spec& spec,
                                                  const std::string& ns,
                                                  const std::stop_token& stop);

// Deleting a namespace deletes its accounts and RoleBindings at once, and then
// waits for finalizers that a controller may need those to remove. The janitor
// lets such parents go, after noting them on the Controller.
class Janitor {
 public:
  explicit Janitor(const Context& context);

 private:
  void Loop(const std::stop_token& stop);
  absl::Status Sweep(const engine::Controller& controller,
                     const std::string& ns, const std::stop_token& stop);
  absl::Status Note(const engine::Spec& spec,
                    const std::vector<std::string>& keys,
                    const std::stop_token& stop);

  const Context& context_;
  engine::View terminating_;
  std::jthread thread_;
};

}  // namespace trimtab::orchestrator::controllers
