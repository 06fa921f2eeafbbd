#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/synchronization/mutex.h"
#include "services/admission/publication.h"

namespace trimtab::admission {

// The secret path of each hook. Its token is a MAC of the hook's name under a
// key that is made at run time and shared through a Secret, so every replica
// knows a path before any registration names it. Thread-safe.
class Paths {
 public:
  struct Target {
    std::string hook;
    std::string probe;  // Its digest, if the path is a probe's.
  };

  Paths(cluster::Cluster& gateway, const Publication& publication,
        std::string ns);
  ~Paths();

  // Makes the key if there is none, or it is older than `period`: the API
  // server tells a requester the path when a call fails. OK if one is loaded.
  absl::Status EnsureKey(absl::Duration period, const std::stop_token& stop);

  absl::StatusOr<std::string> Of(const std::string& hook) const;
  // Nothing unless the token is right. One of the key before holds for a
  // minute, and one that is still registered for as long as it is.
  std::optional<Target> Resolve(std::string_view path) const;

 private:
  void OnChange(const engine::View::Change& change);

  cluster::Cluster& gateway_;
  const Publication& publication_;
  const std::string ns_;
  mutable absl::Mutex mutex_;
  std::string key_ ABSL_GUARDED_BY(mutex_);
  std::string previous_ ABSL_GUARDED_BY(mutex_);
  absl::Time previous_until_ ABSL_GUARDED_BY(mutex_);
  engine::View secret_;
};

}  // namespace trimtab::admission
