#include "libs/os/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace trimtab::os {

Descriptor::Descriptor(Descriptor&& other) noexcept
    : fd_(std::exchange(other.fd_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Descriptor::~Descriptor() {
  if (valid()) close(fd_);
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{256} << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, path);
  std::string content;
  char buffer[16384];
  while (const ssize_t count = read(file.get(), buffer, sizeof buffer)) {
    if (count < 0) return absl::ErrnoToStatus(errno, path);
    content.append(buffer, count);
    if (content.size() > kMaxBytes) {
      return absl::InvalidArgumentError(path + " is larger than 256 MiB");
    }
  }
  return content;
}

absl::Status WriteFile(const std::string& path, std::string_view content) {
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, path);
  if (write(file.get(), content.data(), content.size()) !=
          static_cast<ssize_t>(content.size()) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno == 0 ? ENOSPC : errno;
    unlink(draft.c_str());
    return absl::ErrnoToStatus(cause, path);
  }
  return absl::OkStatus();
}

std::string Environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace trimtab::os
