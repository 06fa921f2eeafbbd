#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "cli/session.h"

namespace trimtab::cli {

struct ProgressOptions {
  void AddTo(serving::Flags& flags);

  bool no_wait = false;
  absl::Duration timeout = absl::InfiniteDuration();
};

// Where something that takes a while stands.
struct Progress {
  std::string line;
  bool done = false;
};

// Reads `object` again and again, and prints each new line with the time, until
// `judge` says that it is done or fails. Returns the object as it is then.
absl::StatusOr<json::Value> Follow(
    Session& session, const json::Value& object, const ProgressOptions& options,
    absl::FunctionRef<absl::StatusOr<Progress>(const json::Value&)> judge);

// Such as "2027-04-02T10:00:00Z (in 89 days)".
std::string Relative(absl::Time time);

}  // namespace trimtab::cli
