#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "libs/kube/names.h"
#include "libs/kube/reviews.h"
#include "libs/serving/service.h"
#include "services/gateway/sites.h"

namespace trimtab::gateway {

// Decides as whom a request acts, and what the cache may give it. Every call
// may block. Thread-safe.
class Gatekeeper {
 public:
  // Opens an account in the suite's own namespace to `act_as`.
  static constexpr char kActAsLabel[] = "trimtab.io/act-as";

  Gatekeeper(serving::Service& service, cluster::DirectCluster& hub);

  // PermissionDenied unless `caller` may name `act_as`, which may be empty.
  absl::Status MayName(const kube::ServiceAccount& caller,
                       const v1::Account& act_as);

  // Whose rights apply. It checks MayName, and refuses an account that does not
  // exist or is protected.
  absl::StatusOr<kube::ServiceAccount> Actor(const kube::ServiceAccount& caller,
                                             const v1::Account& act_as);

  // The same for a write. Deleting a namespace or an application takes its
  // account along, which must not strand its copies on members.
  absl::StatusOr<kube::ServiceAccount> Actor(const kube::ServiceAccount& caller,
                                             const v1::WriteRequest& request);

  // Asks what the API server would ask before it answered `query` for `verb`.
  static absl::Status MayQuery(Site& site, const kube::ServiceAccount& actor,
                               const std::string& verb, const v1::Query& query,
                               const std::stop_token& stop);
  static absl::Status MayGet(Site& site, const kube::ServiceAccount& actor,
                             const v1::GetRequest& request,
                             const std::stop_token& stop);

  bool HasHighWriteTier(const kube::ServiceAccount& actor);

 private:
  absl::Status CheckAccount(const kube::ServiceAccount& account);

  serving::Service& service_;
  cluster::DirectCluster& hub_;
  kube::VerdictCache accounts_;
  kube::VerdictCache tiers_;
};

}  // namespace trimtab::gateway
