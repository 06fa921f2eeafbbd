// What a Build's Job and pod say of it. Pure.
#pragma once

#include <span>
#include <string>

#include "absl/time/time.h"
#include "libs/json/json.h"

namespace trimtab::orchestrator::builds {

// Whether a phase is the last.
bool IsFinal(std::string_view phase);

struct Outcome {
  std::string phase;
  std::string reason;
  std::string message;
  std::string digest;
  std::string log;  // Its last five lines.
  absl::Time recheck_at = absl::InfiniteFuture();
};

// `pod` is null if there is none. No value of `secrets` is in the result; if
// one of them is null, nothing of the log is.
Outcome OutcomeOf(const json::Value& job, const json::Value& pod,
                  std::span<const json::Value> secrets, absl::Time now);

}  // namespace trimtab::orchestrator::builds
