// Picks fields out of JSON text by RFC 6901 pointers, without building a tree.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace trimtab::json {

using Pointer = std::vector<std::string>;

// Splits "/a/b". The whole document, and more than 32 steps, are refused.
absl::StatusOr<Pointer> ParsePointer(std::string_view pointer);

// The scalars at `pointer`, as ScalarText gives them. A step "*" stands for
// every element of an array.
std::vector<std::string> ScalarsAt(std::string_view text,
                                   const Pointer& pointer);

// A set of fields to keep.
class Projection {
 public:
  // A pointer that runs into anything but an object keeps that value whole.
  void Keep(const Pointer& pointer);

  // The object with only the kept fields, in their own order.
  std::string Apply(std::string_view object) const;

 private:
  bool whole_ = false;
  std::map<std::string, Projection, std::less<>> members_;
};

// The object without one member of its member `parent`.
std::string Without(std::string_view object, std::string_view parent,
                    std::string_view name);

}  // namespace trimtab::json
