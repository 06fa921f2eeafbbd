#pragma once

#include <stop_token>

#include "libs/engine/view.h"
#include "services/federation/record.h"

namespace trimtab::federation {

// The version manager; versions.proto says what each call does. Kubernetes
// holds the only copy that counts, and every write is a compare-and-swap.
// Thread-safe.
class VersionStore {
 public:
  // With whose rights a call reads and writes, and when it gives up.
  struct Access {
    cluster::Cluster& hub;
    std::stop_token stop;
    // Start from the cache, if that is healthy. It checks no right.
    bool cached = false;
  };

  // `hub` fills the cache.
  explicit VersionStore(cluster::Cluster& hub);

  absl::Status health() const;

  absl::StatusOr<v1::GetResponse> Get(const Access& access,
                                      const v1::GetRequest& request);
  absl::StatusOr<v1::UpdateResponse> Update(const Access& access,
                                            const v1::UpdateRequest& request);
  absl::StatusOr<v1::DeleteResponse> Delete(const Access& access,
                                            const v1::DeleteRequest& request);

  // Whether the garbage collector has taken the object off its record's owners,
  // as it does for `kubectl delete --cascade=orphan`.
  absl::StatusOr<bool> IsOrphaned(const Access& access,
                                  const v1::Object& object);

 private:
  class Transaction;

  engine::View namespaced_;
  engine::View cluster_scoped_;
};

}  // namespace trimtab::federation
