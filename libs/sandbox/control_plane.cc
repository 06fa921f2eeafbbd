#include "libs/sandbox/control_plane.h"

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/json/json.h"
#include "libs/kube/reviews.h"
#include "libs/os/file.h"

namespace trimtab::sandbox {
namespace {

constexpr char kAuditPolicy[] = R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources:
      - {group: coordination.k8s.io}
      - {group: authentication.k8s.io}
      - {group: authorization.k8s.io}
  - {level: Metadata, userGroups: ["system:serviceaccounts"]}
)";

pki::Validity TenYears() {
  return pki::Validity::From(absl::Now(), absl::Hours(24 * 3650));
}

std::string EtcdUrl() {
  return absl::StrCat("unix://", ControlPlane::kEtcdSocket);
}

}  // namespace

absl::StatusOr<pki::KeyPair> MakeLeafOf(const pki::KeyPair& authority,
                                        const pki::Profile& profile) {
  ABSL_ASSIGN_OR_RETURN(const pki::Holder signer,
                        pki::Holder::Parse(authority));
  return pki::MakeLeaf(profile, {}, TenYears(), signer);
}

absl::Status SaveKeyPair(const std::string& prefix, const pki::KeyPair& pair) {
  ABSL_RETURN_IF_ERROR(os::WriteFile(prefix + ".key", pair.key_pem));
  return os::WriteFile(prefix + ".crt", pair.certificate_pem);
}

absl::StatusOr<pki::KeyPair> LoadAuthority(const std::string& prefix,
                                           const std::string& name) {
  pki::KeyPair pair{os::ReadFile(prefix + ".crt").value_or(""),
                    os::ReadFile(prefix + ".key").value_or("")};
  if (pair.certificate_pem.empty()) {
    ABSL_ASSIGN_OR_RETURN(
        const pki::Holder made,
        pki::MakeAuthority({.subject = {{"CN", name}}}, {}, TenYears()));
    pair = made.Pem();
    ABSL_RETURN_IF_ERROR(SaveKeyPair(prefix, pair));
  }
  return pair;
}

absl::StatusOr<std::unique_ptr<ControlPlane>> ControlPlane::Start(
    Folder folder, Options options) {
  std::unique_ptr<ControlPlane> plane(
      new ControlPlane(std::move(folder), std::move(options)));
  ABSL_RETURN_IF_ERROR(plane->MakeCredentials());
  if (!plane->folder_.Find("etcd").Running())
    ABSL_RETURN_IF_ERROR(plane->StartEtcd());
  if (!plane->folder_.Find("kube-apiserver").Running())
    ABSL_RETURN_IF_ERROR(plane->StartApiServer());
  return plane;
}

absl::Status ControlPlane::MakeCredentials() {
  ABSL_ASSIGN_OR_RETURN(address_, folder_.Address("kube-apiserver"));
  ABSL_ASSIGN_OR_RETURN(
      authority_, LoadAuthority(folder_.Path("kubernetes-ca"), "kubernetes"));
  // Only its key is used: to sign ServiceAccount tokens.
  ABSL_RETURN_IF_ERROR(
      LoadAuthority(folder_.Path("tokens"), "tokens").status());
  ABSL_ASSIGN_OR_RETURN(const pki::KeyPair server,
                        MakeLeaf({.dns_names = {"kubernetes.default.svc"},
                                  .ip_addresses = {folder_.host()}}));
  if (!folder_.Find("kube-apiserver").Running()) {
    ABSL_RETURN_IF_ERROR(SaveKeyPair(folder_.Path("kube-apiserver"), server));
  }
  ABSL_ASSIGN_OR_RETURN(
      const pki::KeyPair admin,
      MakeLeaf({.subject = {{"O", "system:masters"}, {"CN", "admin"}}}));
  ABSL_RETURN_IF_ERROR(WriteKubeconfig(
      kubeconfig(), address_,
      json::Serialize(
          {{"client-certificate-data",
            absl::Base64Escape(admin.certificate_pem)},
           {"client-key-data", absl::Base64Escape(admin.key_pem)}})));
  ABSL_ASSIGN_OR_RETURN(kube::Config config,
                        kube::LoadConfig({.kubeconfig = kubeconfig()}));
  client_ = std::make_unique<kube::Client>(std::move(config));
  return absl::OkStatus();
}

absl::Status ControlPlane::WriteKubeconfig(const std::string& path,
                                           const std::string& address,
                                           const std::string& user) const {
  return os::WriteFile(
      path,
      absl::StrCat(
          "apiVersion: v1\nkind: Config\ncurrent-context: trimtab-sandbox\n",
          "contexts: [{name: trimtab-sandbox, context: {cluster: sandbox, "
          "user: sandbox}}]\n",
          "clusters:\n- name: sandbox\n  cluster:\n    server: https://",
          address, "\n    certificate-authority-data: ",
          absl::Base64Escape(authority_.certificate_pem),
          "\nusers: [{name: sandbox, user: ", user, "}]\n"));
}

absl::Status ControlPlane::StartEtcd() {
  folder_.Stop("etcd");
  const std::string socket = folder_.Path(kEtcdSocket);
  std::filesystem::remove(socket);
  const std::string peer = "unix://etcd-peer.sock:0";
  ABSL_RETURN_IF_ERROR(folder_.Start(
      "etcd",
      {{"etcd", "--data-dir=etcd", "--logger=zap", "--log-level=warn",
        "--unsafe-no-fsync", "--quota-backend-bytes=8589934592",
        "--listen-client-urls=" + EtcdUrl(),
        "--advertise-client-urls=" + EtcdUrl(), "--listen-peer-urls=" + peer,
        "--initial-advertise-peer-urls=" + peer,
        "--initial-cluster=default=" + peer, "--heartbeat-interval=20",
        "--election-timeout=200"}}));
  return folder_.Await("etcd", [&] {
    return std::filesystem::exists(socket)
               ? absl::OkStatus()
               : absl::UnavailableError("no socket");
  });
}

absl::Status ControlPlane::StartApiServer(
    const std::string& name, const std::vector<std::string>& extra_flags) {
  ABSL_ASSIGN_OR_RETURN(const std::string address, folder_.Address(name));
  std::vector<std::string> command = {
      "kube-apiserver",
      "--bind-address=" + folder_.host(),
      "--advertise-address=" + folder_.host(),
      "--secure-port=" + address.substr(address.find(':') + 1),
      "--endpoint-reconciler-type=none",
      "--tls-cert-file=kube-apiserver.crt",
      "--tls-private-key-file=kube-apiserver.key",
      "--client-ca-file=kubernetes-ca.crt",
      "--authorization-mode=RBAC",
      "--service-account-issuer=https://kubernetes.default.svc",
      "--service-account-key-file=tokens.crt",
      "--service-account-signing-key-file=tokens.key",
      "--service-cluster-ip-range=10.96.0.0/12"};
  command.insert(command.end(), extra_flags.begin(), extra_flags.end());
  // This flag adds up rather than replaces.
  if (std::ranges::none_of(extra_flags, [](const auto& it) {
        return it.starts_with("--etcd-servers");
      })) {
    command.push_back("--etcd-servers=" + EtcdUrl());
  }
  if (options_.audit && address == address_) {
    ABSL_RETURN_IF_ERROR(
        os::WriteFile(folder_.Path("audit-policy.yaml"), kAuditPolicy));
    command.insert(command.end(), {"--audit-policy-file=audit-policy.yaml",
                                   "--audit-log-path=logs/audit.log",
                                   "--audit-log-maxsize=10000"});
  }
  ABSL_RETURN_IF_ERROR(folder_.Start(name, {command}));
  kube::Config config = client_->config();
  config.server = "https://" + address;
  kube::Client probe(config);
  return folder_.Await(name, [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(probe.Send({.path = "/readyz"}).status());
    return probe.Send({.path = "/api/v1/namespaces/default"}).status();
  });
}

absl::Status ControlPlane::StartControllerManager() {
  constexpr char kName[] = "kube-controller-manager";
  if (folder_.Find(kName).Running()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(folder_.Start(
      kName,
      {{kName, "--kubeconfig=kubeconfig", "--secure-port=0",
        "--leader-elect=false", "--controllers=" + options_.controllers,
        "--root-ca-file=kubernetes-ca.crt",
        "--service-account-private-key-file=tokens.key", "--kube-api-qps=500",
        "--kube-api-burst=500", "--flex-volume-plugin-dir=volume-plugins"}}));
  return folder_.Await(kName, [&] {
    return client_
        ->Send({.path = "/api/v1/namespaces/default/serviceaccounts/default"})
        .status();
  });
}

absl::StatusOr<std::string> ControlPlane::Kubectl(
    std::vector<std::string> arguments, const std::string& input) const {
  arguments.insert(arguments.begin(),
                   {"kubectl", "--kubeconfig=" + kubeconfig(),
                    "--cache-dir=" + folder_.Path("kubectl-cache")});
  return os::Output({std::move(arguments), {{"KUBERC", "off"}}}, input);
}

absl::Status ControlPlane::Apply(const std::string& manifests) const {
  ABSL_RETURN_IF_ERROR(Kubectl({"apply", "--server-side", "--force-conflicts",
                                "--validate=false", "-f", "-"},
                               manifests)
                           .status());
  if (!absl::StrContains(manifests, "CustomResourceDefinition"))
    return absl::OkStatus();
  // kubectl wait fails on a CRD that has no conditions yet.
  return folder_.Await("kube-apiserver", [&] {
    return Kubectl({"wait", "--for=condition=Established", "crd", "--all"})
        .status();
  });
}

absl::StatusOr<std::string> ControlPlane::Token(
    const kube::ServiceAccount& account, const std::string& audience) {
  return kube::RequestToken(*client_, account, audience, absl::Hours(24 * 365));
}

}  // namespace trimtab::sandbox
