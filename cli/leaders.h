#pragma once

#include <map>
#include <memory>
#include <string>

#include "cli/session.h"

namespace trimtab::cli {

// The orchestrators that lead, one for each class, and calls to them. A call
// gets a short-lived token for the account trimtab-cli, and goes through
// `kubectl port-forward` if the leader is a pod.
class Leaders {
 public:
  explicit Leaders(Session& session);
  ~Leaders();

  // From the Leases alone: for each class, `leader`, `renewed` and `alive`.
  const absl::StatusOr<json::Object>& leases() const { return leases_; }

  // Replies are protobuf's JSON.
  absl::StatusOr<json::Value> ListControllers(const std::string& class_name);
  absl::StatusOr<json::Value> Explain(const std::string& class_name,
                                      const std::string& controller,
                                      const engine::ObjectId& parent);

 private:
  struct Line;

  absl::StatusOr<Line*> Connect(const std::string& class_name);

  Session& session_;
  absl::StatusOr<json::Object> leases_;
  std::map<std::string, std::unique_ptr<Line>> lines_;
};

}  // namespace trimtab::cli
