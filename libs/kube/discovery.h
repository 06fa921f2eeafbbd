#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "libs/kube/client.h"

namespace trimtab::kube {

// How the API server serves a kind.
struct Resource {
  std::string api_version;
  std::string kind;
  std::string plural;
  bool namespaced = false;
  std::vector<std::string> subresources;

  // The path of an object or, without a name, of a collection. Refuses a name
  // that would lead elsewhere, and a namespace that does not fit the scope.
  absl::StatusOr<std::string> Path(std::string_view ns,
                                   std::string_view name = "",
                                   std::string_view subresource = "") const;
};

// Finds kinds one API version at a time, so that a broken API group affects no
// other. Answers are kept for a minute. Thread-safe.
class Discovery {
 public:
  explicit Discovery(Client& client) : client_(client) {}

  // FailedPrecondition means that the API server said it does not serve the
  // kind; an outage is never taken for that.
  absl::StatusOr<std::shared_ptr<const Resource>> Find(
      const std::string& api_version, const std::string& kind,
      const std::stop_token& stop = {});

  // Call when a kind's path has gone, or its definition may have changed.
  void Forget(const std::string& api_version);

 private:
  struct Version {
    absl::Time fetched;
    absl::flat_hash_map<std::string, std::shared_ptr<const Resource>> kinds;
  };

  Client& client_;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Version> versions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::kube
