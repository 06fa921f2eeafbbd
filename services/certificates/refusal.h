// A cause that the user has to remove, as an absl::Status that carries the
// reason for the Ready condition.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace trimtab::certificates {

inline constexpr char kRefusalPayload[] = "trimtab.io/refusal";

inline absl::Status Refusal(std::string_view reason, std::string_view message) {
  absl::Status status = absl::FailedPreconditionError(message);
  status.SetPayload(kRefusalPayload, absl::Cord(reason));
  return status;
}

// Empty for a failure that a retry may cure.
inline std::string RefusalIn(const absl::Status& status) {
  if (const auto reason = status.GetPayload(kRefusalPayload))
    return std::string(*reason);
  return absl::IsInvalidArgument(status) ? "InvalidSpec" : "";
}

}  // namespace trimtab::certificates
