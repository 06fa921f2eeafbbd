#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "libs/engine/view.h"
#include "services/certificates/evidence.h"

namespace trimtab::certificates {

// The processes that follow each authority, as Leases in the suite's namespace.
// Thread-safe.
class Members {
 public:
  static constexpr size_t kMaxPerNamespace = 2000;

  struct Member {
    std::string authority;
    kube::ServiceAccount account;
    std::string instance;
  };

  Members(cluster::Cluster& direct, const Settings& settings);
  ~Members();

  // Fills in the holder and the times. It is stored once this returns.
  absl::Status Record(const Member& member, Acknowledgement loaded,
                      const std::stop_token& stop);
  absl::Status Forget(const Member& member, const std::stop_token& stop);

  // Those that are not forgotten; if `fresh`, as they are in the API server
  // now.
  absl::StatusOr<std::vector<Acknowledgement>> Of(const std::string& authority,
                                                  bool fresh,
                                                  absl::Time up_since,
                                                  const std::stop_token& stop);

  // Deletes the Leases of those that are forgotten.
  void Sweep(absl::Time up_since, const std::stop_token& stop);

 private:
  cluster::api::WriteRequest WriteTo(const std::string& name,
                                     cluster::api::Write::Verb verb) const;

  cluster::Cluster& direct_;
  const Settings& settings_;
  engine::View leases_;
};

}  // namespace trimtab::certificates
