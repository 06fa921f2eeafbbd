#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::json {

// What it means that `after` leaves a member out.
enum class Omission {
  // The patch gives exactly `after`.
  kRemoves,
  // It stays, and null removes one. An integer that has only been rounded to a
  // double stays too. That suits text that has been through lossy types.
  kKeeps,
};

// The RFC 6902 patch from one valid JSON text to another; empty if there is
// nothing to do. It touches only what differs. Elements of an array are matched
// by content, by a member "name" that is unique, or else by position.
absl::StatusOr<std::string> Diff(std::string_view before,
                                 std::string_view after, Omission omission);

}  // namespace trimtab::json
