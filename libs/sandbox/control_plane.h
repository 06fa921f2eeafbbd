#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/kube/client.h"
#include "libs/kube/names.h"
#include "libs/pki/issue.h"
#include "libs/sandbox/folder.h"

namespace trimtab::sandbox {

// With a new P-256 key, for as long as the authority lasts.
absl::StatusOr<pki::KeyPair> MakeLeafOf(const pki::KeyPair& authority,
                                        const pki::Profile& profile);

// A real etcd, kube-apiserver and kube-controller-manager, from PATH. There is
// no node, so no pod ever runs. It reads no kubeconfig but its own.
class ControlPlane {
 public:
  // etcd listens on this socket in the folder, so only the folder's owner can
  // reach it. etcd wants it to look like HOST:PORT.
  static constexpr char kEtcdSocket[] = "etcd.sock:0";

  struct Options {
    // Logs each request of a ServiceAccount to logs/audit.log.
    bool audit = false;
    // For kube-controller-manager's flag of that name.
    std::string controllers = "*";
  };

  // Starts etcd and the API server, unless they run. Data from before is kept.
  static absl::StatusOr<std::unique_ptr<ControlPlane>> Start(Folder folder,
                                                             Options options);

  // Its garbage collector takes 30 s to notice a new CRD, so install those
  // first.
  absl::Status StartControllerManager();

  absl::Status StartEtcd();
  // Several can share etcd. Each has the folder's address of its name.
  absl::Status StartApiServer(const std::string& name = "kube-apiserver",
                              const std::vector<std::string>& extra_flags = {});

  // As the administrator.
  kube::Client& client() { return *client_; }
  std::string kubeconfig() const { return folder_.Path("kubeconfig"); }
  absl::StatusOr<std::string> Kubectl(std::vector<std::string> arguments,
                                      const std::string& input = "") const;
  // Applies YAML, and waits until every CRD is established.
  absl::Status Apply(const std::string& manifests) const;

  // An empty `audience` is the API server's own.
  absl::StatusOr<std::string> Token(const kube::ServiceAccount& account,
                                    const std::string& audience);
  // `user` is a kubeconfig's entry, as JSON. `address` is HOST:PORT.
  absl::Status WriteKubeconfig(const std::string& path,
                               const std::string& address,
                               const std::string& user) const;

  // A certificate that the API server accepts.
  absl::StatusOr<pki::KeyPair> MakeLeaf(const pki::Profile& profile) const {
    return MakeLeafOf(authority_, profile);
  }

  const Options& options() const { return options_; }
  const Folder& folder() const { return folder_; }
  const std::string& address() const { return address_; }
  const pki::KeyPair& authority() const { return authority_; }

 private:
  ControlPlane(Folder folder, Options options)
      : folder_(std::move(folder)), options_(std::move(options)) {}

  absl::Status MakeCredentials();

  const Folder folder_;
  const Options options_;
  std::string address_;
  pki::KeyPair authority_;
  std::unique_ptr<kube::Client> client_;
};

// The authority in PREFIX.crt and PREFIX.key, made if they are missing.
absl::StatusOr<pki::KeyPair> LoadAuthority(const std::string& prefix,
                                           const std::string& name);
absl::Status SaveKeyPair(const std::string& prefix, const pki::KeyPair& pair);

}  // namespace trimtab::sandbox
