#pragma once

#include <memory>
#include <set>
#include <string>

#include "services/orchestrator/built_in.h"
#include "services/orchestrator/follower.h"

namespace trimtab::orchestrator::namespace_defaults {

inline constexpr char kProbeSpec[] = R"({"namespaceSelector":{},
    "serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"}})";

// Keeps one controller of namespaces on the roster for each NamespaceDefaults.
class Supervisor {
 public:
  // `reporter` reconciles the NamespaceDefaults, and is triggered when the
  // state of one's controller changes.
  Supervisor(const Context& context, engine::Controller& reporter);

  // Takes its controllers off the roster.
  ~Supervisor();

 private:
  void Follow(const std::string& name, const engine::Parent& object,
              const absl::Status& policy);

  const Context& context_;
  engine::Controller& reporter_;
  std::set<std::string> listed_;
  // Shared with the controllers, which a pass or a call may keep a little
  // longer.
  const std::shared_ptr<Follower> follower_;
};

}  // namespace trimtab::orchestrator::namespace_defaults
