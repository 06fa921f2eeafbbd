// From a handler's reply to the API server's answer. Pure.
#pragma once

#include "services/admission/hook_spec.h"
#include "services/admission/review.h"

namespace trimtab::admission {

// A reply that has been checked.
struct Finding {
  // Fails if the reply breaks a rule of handler.proto.
  static absl::StatusOr<Finding> Of(const HookSpec& spec,
                                    const v1::ReviewRequest& request,
                                    v1::ReviewResponse reply);

  v1::ReviewResponse reply;  // Without its object, and within the limits.
  std::string patch;
};

// In the order of kResultNames, which are a metric's labels.
enum class Result {
  kAllowed,
  kChanged,
  kDenied,
  kWouldChange,
  kWouldDeny,
  kFailed,
  kExempt
};
inline constexpr const char* kResultNames[] = {
    "allowed",    "changed", "denied", "would_change",
    "would_deny", "failed",  "exempt"};

struct Verdict {
  Result result;
  Answer answer;
};

// Applies the hook's mode and failure policy.
Verdict Judge(const HookSpec& spec, const v1::ReviewRequest& request,
              absl::StatusOr<Finding> finding);

}  // namespace trimtab::admission
