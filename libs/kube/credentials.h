#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "libs/kube/config.h"

namespace trimtab::kube {

struct Credential {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;

  bool operator==(const Credential&) const = default;
};

// Keeps a credential current: files are read again every 10 seconds, and an
// exec plugin runs again when what it gave is about to expire. Thread-safe.
class Credentials {
 public:
  explicit Credentials(Config config) : config_(std::move(config)) {}

  // May block while a plugin runs.
  absl::StatusOr<std::shared_ptr<const Credential>> Get();

  // Call when the server refused `used`. Returns whether there is now a
  // different credential to try.
  bool Replace(const Credential& used);

 private:
  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Config config_;
  absl::Mutex mutex_;
  std::shared_ptr<const Credential> current_ ABSL_GUARDED_BY(mutex_);
  absl::Time reload_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace trimtab::kube
