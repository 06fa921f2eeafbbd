#pragma once

#include <span>
#include <string>
#include <vector>

#include "libs/engine/inquiry.h"
#include "libs/engine/parent_writes.h"
#include "libs/engine/problem.h"

namespace trimtab::engine {

// What a pass has, whether it reconciles its parent or tears it down.
struct PassState {
  PassState(const PassParts& with, const PassHints& past,
            std::string parent_key, json::Value object)
      : parts(with),
        spec(with.spec),
        hints(past),
        key(std::move(parent_key)),
        inquiry(with, key),
        own(with, std::move(object)),
        record(Record::Of(spec, own.parent())) {}

  const Parent& parent() const { return own.parent(); }

  // The problem of a pass that waits for `what`.
  absl::Status Wait(Reason reason, std::vector<std::string> what);
  // Of a kind of child. Fails unless it can be watched.
  absl::StatusOr<KindFacts> Describe(const Kind& kind,
                                     std::string_view ns = "");
  absl::Status PatchParent(std::span<const json::Value> patches);
  // A protected child only loses its protection, and goes in the next pass.
  absl::Status Delete(const std::vector<const json::Value*>& children);

  const PassParts& parts;
  const Spec& spec;
  const PassHints hints;
  const std::string key;
  Inquiry inquiry;
  ParentWriter own;
  Record record;
  bool pending = false;  // The status is to stay as it is.
  PassResult result;
};

// A reply's delay. Zero, negative numbers and NaN all mean "not set".
absl::Duration Delay(double seconds, absl::Duration otherwise);

}  // namespace trimtab::engine
