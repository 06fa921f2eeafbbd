#pragma once

#include "services/certificates/backend.h"

namespace trimtab::certificates {

// No watch shows that a right has been granted.
inline constexpr absl::Duration kRightsRetry = absl::Seconds(5);

// The workloads that one Certificate names, read and changed as its account.
class Workloads {
 public:
  Workloads(const Context& context, const json::Value& certificate,
            const Placement& placement, const std::stop_token& stop);

  // Null if there is none. The refusal Forbidden.
  absl::StatusOr<json::Value> Read(const Workload& workload);

  // Restarts those that were started with other `content`, and adds the
  // condition that says how far they are. Empty `content` restarts none.
  absl::Status Restart(const std::string& content, ReconcileResponse& reply);

 private:
  // What it is waiting for; empty once every pod runs with `content`.
  absl::StatusOr<std::string> Roll(const json::Value& workload,
                                   const std::string& content);

  const engine::ObjectId certificate_;
  const Placement& placement_;
  const engine::Spec as_account_;
  engine::Writer writer_;
};

}  // namespace trimtab::certificates
