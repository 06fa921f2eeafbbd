#pragma once

#include <span>

#include "absl/status/status.h"
#include "libs/engine/pass.h"
#include "libs/engine/status.h"

namespace trimtab::engine {

// Writes to a parent during one pass, and keeps the result as its new state.
class ParentWriter {
 public:
  ParentWriter(const PassParts& parts, json::Value parent)
      : parts_(parts),
        parent_(std::move(parent), parts.spec.owner_references) {}

  const Parent& parent() const { return parent_; }

  // Stores or removes our finalizer and the record, if they differ, in one
  // write with the merge patch `patch`.
  absl::Status Mark(bool finalizer, const Record& record,
                    json::Value patch = nullptr);

  absl::Status Patch(const json::Value& merge_patch);

  // Aborted unless the API server has the parent as we see it. The watch of a
  // child can be ahead of the parent's.
  absl::Status Confirm();

  // Whether the engine can tell this parent anything in its status.
  bool HasStatus() const;
  absl::Status WriteStatus(const StatusWish& wish, const absl::Status& problem);

  // Events are a courtesy: a failure is only logged.
  void Announce(std::span<const v1::Event> events);

 private:
  absl::Status Send(const Order& order);

  const PassParts& parts_;
  Parent parent_;
  bool confirmed_ = false;
};

}  // namespace trimtab::engine
