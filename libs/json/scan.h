// Splits JSON text one level at a time, without building a tree. Every view
// that is returned points into the text that was given. Thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace trimtab::json {

struct Member {
  std::string_view name;   // Between its quotes; escapes are not decoded.
  std::string_view value;  // As JSON text.
};

class Members : public std::vector<Member> {
 public:
  // The value of the member, as JSON text; empty if there is none.
  std::string_view Find(std::string_view name) const;
  // The content of a string member, with escapes not decoded.
  std::string_view FindString(std::string_view name) const;
};

// These check the outer level only.
absl::StatusOr<Members> ScanObject(std::string_view object);
absl::StatusOr<std::vector<std::string_view>> ScanArray(std::string_view array);

// The members of the object's member `name`, in one pass that stops there.
absl::StatusOr<Members> ScanMember(std::string_view object,
                                   std::string_view name);

// Splits large objects that are mostly one array. It keeps its buffers from one
// to the next, and copies no text. Not thread-safe.
class ArraySplitter {
 public:
  ArraySplitter();
  ~ArraySplitter();

  // Returns the other members, and fills `elements` from the member `name`. It
  // may grow the capacity of `object`.
  absl::StatusOr<Members> Split(std::string& object, std::string_view name,
                                std::vector<std::string_view>& elements);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

// A string's decoded content; any other value's own text.
std::string ScalarText(std::string_view value);

}  // namespace trimtab::json
