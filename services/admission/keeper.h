#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "absl/synchronization/mutex.h"
#include "libs/engine/controller.h"
#include "services/admission/routes.h"
#include "services/admission/serving_tls.h"

namespace trimtab::admission {

// What a replica has found out so far. Thread-safe.
class Standing {
 public:
  // Whether the impersonation policy has been seen to work.
  absl::Status policy() const;
  // Whether it has the key, and has tried the policy.
  absl::Status prepared() const;
  bool Published(const std::string& trust) const;

 private:
  friend class Keeper;

  mutable absl::Mutex mutex_;
  absl::Status policy_ ABSL_GUARDED_BY(mutex_) =
      absl::UnavailableError("the impersonation policy has not been tried yet");
  absl::Status prepared_ ABSL_GUARDED_BY(mutex_) =
      absl::UnavailableError("it has no key yet");
  std::string published_ ABSL_GUARDED_BY(mutex_);
};

// The chores of one replica, on a thread of their own.
class Keeper {
 public:
  struct Parts {
    cluster::Cluster& gateway;
    const serving::Identity& identity;
    const Publication& publication;
    Paths& paths;
    absl::Duration key_period;
    Routes& routes;
    ServingTls& tls;
    // Called when every registration must be written again.
    std::function<void()> on_change;
  };

  Keeper(Parts parts, Standing& standing);

 private:
  // API servers verify us with the trust, so a rotation must not hear that we
  // have it before they do.
  bool IsPublished(const std::string& trust) const;
  void Round(const std::stop_token& stop);

  const Parts parts_;
  Standing& standing_;
  std::string registered_;
  std::jthread thread_;
};

}  // namespace trimtab::admission
