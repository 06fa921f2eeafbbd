#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::os {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Reads to the end. Errors name the file; a missing one is NotFound, and one
// past 256 MiB is refused.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// Replaces the file in one step, readable by its owner alone.
absl::Status WriteFile(const std::string& path, std::string_view content);

// The variable's value; empty if it is unset.
std::string Environment(const std::string& name);

}  // namespace trimtab::os
