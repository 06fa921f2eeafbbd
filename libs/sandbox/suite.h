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
  // Where the services and reconcilers get their certificates.
  enum class Tls {
    kEnrolled,  // From the certificate service, which must be started first.
    kFiles,     // From folders, signed by an authority of the sandbox's.
  };

  struct Replica {
    std::string service;  // Such as "gateway".
    std::string name;     // Of the process; the service's by default.
    std::vector<std::string> flags;
    std::string api_server;  // HOST:PORT; the control plane's by default.
    std::string gateway;     // HOST:PORT; that of "gateway" by default.
  };

  // Installs the chart. `root` is laid out as the source tree, with the built
  // programs in it.
  static absl::StatusOr<Suite> Install(ControlPlane& plane,
                                       const std::string& root, Tls tls);

  // Starts or restarts a replica, and waits until it is ready. It listens on
  // the folder's address of its name.
  absl::Status Start(Replica replica) const;
  // The same without the wait.
  absl::Status Launch(Replica replica) const;

  // Starts a reconciler as the process `name`, with the identity of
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

  // The authorities that the suite uses now, as PEM, and a file with them.
  absl::StatusOr<std::string> Trust() const;
  std::string ca_file() const;
  const std::string& root() const { return root_; }
  ControlPlane& plane() const { return *plane_; }

 private:
  Suite(ControlPlane& plane, std::string root, Tls tls)
      : plane_(&plane), root_(std::move(root)), tls_(tls) {}

  absl::StatusOr<pki::KeyPair> Authority() const;
  // The settings that give a process the identity of `account`.
  absl::Status Equip(const kube::ServiceAccount& account,
                     os::Command& command) const;

  ControlPlane* plane_;
  std::string root_;
  Tls tls_;
};

// Writes what the suite in `folder` trusts now to a file, and returns its path.
absl::StatusOr<std::string> SaveTrust(const Folder& folder);

// Whether `root` is that of the tarball, which needs neither Helm nor Python.
bool IsPackage(const std::string& root);

// That root, or the one that Bazel lays out for the running program or test.
absl::StatusOr<std::string> FindRoot();

}  // namespace trimtab::sandbox
