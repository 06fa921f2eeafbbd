#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator {

// The built-in controllers, on the roster for as long as this lives.
class BuiltIns {
 public:
  // Starts those that `selection`, the flag --controllers, switches on.
  static absl::StatusOr<std::unique_ptr<BuiltIns>> Start(
      std::string_view selection, const Context& context);
  ~BuiltIns();

 private:
  BuiltIns(Roster& roster, std::set<std::string> names)
      : roster_(roster), names_(std::move(names)) {}

  Roster& roster_;
  std::set<std::string> names_;
  std::vector<std::shared_ptr<BuiltIn>> started_;
};

}  // namespace trimtab::orchestrator
