// Why a parent is not ready: an absl::Status that also carries a condition's
// reason.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "libs/json/json.h"

namespace trimtab::engine {

// The reasons that the engine itself gives. docs/troubleshooting.md has a row
// for each.
enum class Reason {
  kReconciled,
  kReconcilerFailed,
  kReconcilerUnreachable,
  kInvalidSpec,
  kInvalidReply,
  kWriteFailed,
  kChildConflict,
  kWaitingForChildren,
  kWaitingForRestore,
  kPruneBraked,
  kFinalizing,
  kPaused,
  kStarting,
  kForbidden,
  kKindNotServed,
  kUnreachable,
};

std::string_view NameOf(Reason reason);
bool IsEngineReason(std::string_view name);

absl::Status Problem(Reason reason, const absl::Status& cause);
absl::Status Problem(Reason reason, std::string_view message);
// kWriteFailed for a status that did not come from Problem.
Reason ReasonOf(const absl::Status& problem);

// Whether it is likely to pass by itself, and so is not worth a write at first.
bool IsTransient(const absl::Status& problem);

// The first few lines, and how many more there are.
std::string Summarize(std::span<const std::string> lines);

// Cuts at a character's boundary.
std::string Shorten(std::string_view text, size_t max_bytes);

// Blanks, in `message`, every value that `object` holds if it is a Secret.
void Redact(const json::Value& object, std::string& message);

}  // namespace trimtab::engine
