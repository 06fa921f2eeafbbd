#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/engine/view.h"
#include "services/certificates/authority_spec.h"
#include "services/certificates/ca_state.h"

namespace trimtab::certificates {

// One authority as it is stored. Immutable.
struct Authority {
  std::string name;
  std::string secret_name;
  absl::StatusOr<AuthoritySpec> spec;
  // The refusal AuthorityNotReady, if it cannot sign.
  absl::StatusOr<Signing> signing = absl::UnknownError("");
  Phase phase = Phase::kStable;
  Tokens renew;  // Asked of all its leaves.
  // Changes when any of the above does, but for the phase.
  std::string version;
};

using AuthorityPtr = std::shared_ptr<const Authority>;

// Every authority with its keys, on every replica, straight from the API
// server: the gateway needs it first. Thread-safe.
class Keyring {
 public:
  // Gets the name of an authority that has changed. It must be quick, and must
  // not call Listen or end a subscription.
  using Listener = std::function<void(const std::string& name)>;
  // Its listener is not running, and not called again, once this has gone.
  using Subscription = std::shared_ptr<void>;

  // An epoch that always has Find ask.
  static constexpr uint64_t kNewest = UINT64_MAX;

  Keyring(cluster::Cluster& direct, const Settings& settings);
  ~Keyring();

  // OK from the first time that it has read everything.
  absl::Status synced() const;

  // The refusal AuthorityNotFound. If what it holds is before `epoch`, it asks
  // the API server, whose answer stands even if it is before that too.
  absl::StatusOr<AuthorityPtr> Find(const std::string& name, uint64_t epoch,
                                    const std::stop_token& stop);
  // Null if there is none.
  AuthorityPtr Cached(const std::string& name) const;
  std::vector<AuthorityPtr> All() const;

  // Reads the Secret again: whether a user's own CA is valid depends on the
  // time.
  void Reconsider(const std::string& name);

  Subscription Listen(Listener listener);

 private:
  AuthorityPtr Build(const std::string& name) const;
  void OnSecret(std::string_view name);

  cluster::Cluster& direct_;
  const Settings& settings_;
  engine::View objects_;
  engine::View secrets_;
  mutable std::atomic<bool> synced_ = false;

  // Held from reading the views to telling the listeners.
  absl::Mutex listeners_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  std::list<Listener> listeners_ ABSL_GUARDED_BY(listeners_mutex_);
  mutable absl::Mutex mutex_;
  std::map<std::string, AuthorityPtr> authorities_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::certificates
