#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "libs/kube/client.h"
#include "libs/kube/names.h"

namespace trimtab::kube {

// What someone wants to do, in RBAC's terms.
struct Access {
  std::string verb;
  std::string group;
  std::string resource;
  std::string ns;    // Empty for all namespaces.
  std::string name;  // Empty for any name.
  std::string path;  // In place of the last four: a URL that is no resource.
};

// A new token of `account`. An empty `audience` is the API server's own.
absl::StatusOr<std::string> RequestToken(Client& client,
                                         const ServiceAccount& account,
                                         const std::string& audience,
                                         absl::Duration life);

// Remembers the API server's verdicts: a yes for `life`, a no for a second, a
// failure to ask not at all. Callers with one question share one request.
// Thread-safe.
class VerdictCache {
 public:
  using Verdict = absl::StatusOr<std::string>;

  explicit VerdictCache(absl::Duration life) : life_(life) {}

  Verdict Get(const std::string& question, absl::FunctionRef<Verdict()> ask);

 private:
  struct Slot;

  const absl::Duration life_;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<Slot>> slots_
      ABSL_GUARDED_BY(mutex_);
};

// Asks the API server who a caller is and what it may do. Errors other than
// those named below mean that it could not be asked. Thread-safe.
class Reviews {
 public:
  Reviews(Client& client, absl::Duration life)
      : client_(client), tokens_(life), accesses_(life) {}

  // Unauthenticated unless it is a ServiceAccount's token for `audience` or, if
  // that is empty, for the API server.
  absl::StatusOr<ServiceAccount> Authenticate(const std::string& token,
                                              const std::string& audience);

  // PermissionDenied, naming the account, the verb and the resource.
  absl::Status Authorize(const ServiceAccount& account, const Access& access) {
    return AuthorizeUser(account.User(), access);
  }
  // The same for whoever is impersonated as `user`.
  absl::Status AuthorizeUser(const std::string& user, const Access& access);

 private:
  Client& client_;
  VerdictCache tokens_;
  VerdictCache accesses_;
};

}  // namespace trimtab::kube
