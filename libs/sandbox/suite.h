#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/sandbox/control_plane.h"

namespace trimtab::sandbox {

inline constexpr char kSuiteNamespace[] = "trimtab-system";
inline constexpr char kTrustDomain[] = "cluster.local";

// The SPIFFE ID of a service, such as "gateway".
std::string IdOf(const std::string& service);

// Trimtab's services as local processes, each under the account and the role
// that the chart gives it.
class Suite {
 public:
  struct Replica {
    std::string service;  // "gateway" or "orchestrator".
    std::string name;     // Of the process; the service's by default.
    std::vector<std::string> flags;
    std::string api_server;  // HOST:PORT; the control plane's by default.
    std::string gateway;     // HOST:PORT; that of "gateway" by default.
  };

  // Installs the chart. `root` is laid out as the source tree, with the built
  // programs in it.
  static absl::StatusOr<Suite> Install(ControlPlane& plane,
                                       const std::string& root);

  // Starts or restarts a replica, and waits until it is ready. It listens on
  // the folder's address of its name.
  absl::Status Start(Replica replica) const;
  // The same without the wait.
  absl::Status Launch(Replica replica) const;

  // Starts a reconciler as the process `name`, with the certificate of
  // `account` and the Python SDK's environment variables, and waits until it
  // logs "listening on".
  absl::Status StartReconciler(const std::string& name,
                               const kube::ServiceAccount& account,
                               os::Command command) const;

  // GETs a path from a replica's plain HTTP port.
  absl::StatusOr<std::string> Fetch(const std::string& name,
                                    const std::string& path) const;

  // Makes a folder with ca.crt, and a tls.crt and tls.key for `account`.
  absl::StatusOr<std::string> MakeIdentity(
      const kube::ServiceAccount& account) const;

  std::string ca_file() const {
    return plane_->folder().Path("trimtab-ca.crt");
  }
  const std::string& root() const { return root_; }
  ControlPlane& plane() const { return *plane_; }

 private:
  Suite(ControlPlane& plane, std::string root, pki::KeyPair authority)
      : plane_(&plane),
        root_(std::move(root)),
        authority_(std::move(authority)) {}

  ControlPlane* plane_;
  std::string root_;
  pki::KeyPair authority_;
};

// The root that Bazel lays out for the running program or test.
absl::StatusOr<std::string> FindRoot();

}  // namespace trimtab::sandbox
