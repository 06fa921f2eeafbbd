// Where an API server is and how to prove who we are, read as kubectl does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/os/process.h"

namespace trimtab::kube {

// PEM or a token: given in place, or in a file that may change.
struct Material {
  std::string content;
  std::string file;

  bool empty() const { return content.empty() && file.empty(); }
};

// A program that prints an ExecCredential.
struct ExecPlugin {
  os::Command command;  // Its environment holds KUBERNETES_EXEC_INFO.
  std::string install_hint;
};

struct Config {
  std::string server;  // A URL, with no slash at its end.
  std::string tls_server_name;
  std::string proxy_url;  // If empty, HTTPS_PROXY and NO_PROXY apply.
  std::string ca_pem;     // If empty, the default authorities.
  bool insecure_skip_verify = false;

  Material token;
  Material client_certificate;
  Material client_key;
  std::optional<ExecPlugin> exec;
  std::string impersonate_user;
  std::vector<std::string> impersonate_groups;

  std::string ns = "default";
};

// kubectl's flags of the same names. Empty means not given.
struct ConfigFlags {
  std::string kubeconfig;
  std::string context;
  std::string cluster;
  std::string user;
  std::string server;
  std::string token;
  std::string ns;
  std::string as;
  std::vector<std::string> as_groups;

  // Where the kubelet mounts a pod's credentials.
  std::string pod_folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
};

// Uses the first of these that exists: `flags.kubeconfig`, the files in
// $KUBECONFIG (the first to define a name wins), ~/.kube/config, the pod's
// ServiceAccount.
absl::StatusOr<Config> LoadConfig(const ConfigFlags& flags);

}  // namespace trimtab::kube
