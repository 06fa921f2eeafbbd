#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "libs/cluster/direct.h"
#include "libs/kube/names.h"
#include "libs/kube/reviews.h"
#include "libs/serving/service.h"

namespace trimtab::gateway {

// Decides as whom a request acts, and what the cache may give it. Every call
// may block. Thread-safe.
class Gatekeeper {
 public:
  // Opens an account in the suite's own namespace to `act_as`.
  static constexpr char kActAsLabel[] = "trimtab.io/act-as";

  Gatekeeper(serving::Service& service, cluster::DirectCluster& cluster);

  // PermissionDenied unless `caller` may name `act_as`, which may be empty.
  absl::Status MayName(const kube::ServiceAccount& caller,
                       const v1::Account& act_as);

  // Whose rights apply. It checks MayName, and refuses an account that does not
  // exist or is protected.
  absl::StatusOr<kube::ServiceAccount> Actor(const kube::ServiceAccount& caller,
                                             const v1::Account& act_as);

  // Asks what the API server would ask before it answered `query` for `verb`.
  absl::Status MayQuery(const kube::ServiceAccount& actor,
                        const std::string& verb, const v1::Query& query,
                        const std::stop_token& stop);
  absl::Status MayGet(const kube::ServiceAccount& actor,
                      const v1::GetRequest& request,
                      const std::stop_token& stop);

  bool HasHighWriteTier(const kube::ServiceAccount& actor);

 private:
  absl::Status May(const kube::ServiceAccount& actor, const v1::Kind& kind,
                   kube::Access access, const std::stop_token& stop);
  absl::Status CheckAccount(const kube::ServiceAccount& account);

  serving::Service& service_;
  cluster::DirectCluster& cluster_;
  kube::VerdictCache accounts_;
  kube::VerdictCache tiers_;
};

}  // namespace trimtab::gateway
