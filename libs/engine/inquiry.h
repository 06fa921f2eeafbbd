#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/engine/pass.h"
#include "libs/engine/plan.h"

namespace trimtab::engine {

// What one pass shows the reconciler, and the calls that it takes until the
// reconciler has all that it needs.
class Inquiry {
 public:
  Inquiry(const PassParts& parts, std::string key)
      : parts_(parts), key_(std::move(key)), expected_(parts.needs.Of(key_)) {}

  // Asks who acts for the parent, if the spec delegates. It comes first.
  absl::Status Delegate(const Parent& parent);

  // Finds the parent's children. A kind that is not served has none if the
  // parent is being deleted, or if only its record names the kind.
  absl::Status Gather(const Parent& parent, const Record& record);

  absl::StatusOr<v1::ReconcileResponse> Reconcile(const Parent& parent);
  absl::StatusOr<v1::FinalizeResponse> Finalize(const Parent& parent);

  const Children& children() const { return children_; }
  // Every kind that the parent may have children of, and that is served.
  const std::vector<Kind>& kinds() const { return kinds_; }

  // The patches that would change something.
  struct Patches {
    std::vector<Order> related;
    std::vector<json::Value> own;  // Of the parent.
  };
  absl::StatusOr<Patches> ReadPatches(
      const Parent& parent,
      const google::protobuf::RepeatedPtrField<v1::Patch>& patches) const;

  // Blanks the values of every Secret that the reconciler was shown.
  void RedactShown(std::string& message) const;

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(const Parent& parent,
                               absl::StatusOr<Response> (Reconciler::*call)(
                                   const Request&, const std::stop_token&));

  const PassParts& parts_;
  const std::string key_;
  // What the reconciler is likely to need, and what Delegate has needed.
  std::vector<Need> expected_;
  std::vector<Need> settled_;
  std::vector<Kind> kinds_;
  Children children_;
  std::vector<std::string> child_texts_;
  std::vector<std::pair<Need, std::vector<store::ObjectPtr>>> related_;
};

}  // namespace trimtab::engine
