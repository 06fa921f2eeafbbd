#pragma once

#include <map>
#include <memory>
#include <string>

#include "cli/line.h"

namespace trimtab::cli {

// The orchestrators that lead, one for each class, and calls to them.
class Leaders {
 public:
  explicit Leaders(Session& session);

  // From the Leases alone: for each class, `leader`, `renewed` and `alive`.
  const absl::StatusOr<json::Object>& leases() const { return leases_; }

  // Replies are protobuf's JSON.
  absl::StatusOr<json::Value> ListControllers(const std::string& class_name);
  absl::StatusOr<json::Value> Explain(const std::string& class_name,
                                      const std::string& controller,
                                      const engine::ObjectId& parent);

 private:
  absl::StatusOr<Line*> Connect(const std::string& class_name);

  Session& session_;
  absl::StatusOr<json::Object> leases_;
  std::map<std::string, std::unique_ptr<Line>> lines_;
};

}  // namespace trimtab::cli
