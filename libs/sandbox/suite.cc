#include "libs/sandbox/suite.h"

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/os/file.h"

namespace trimtab::sandbox {

namespace fs = std::filesystem;

std::string IdOf(const std::string& service) {
  return kube::ServiceAccount{kSuiteNamespace, "trimtab-" + service}.SpiffeId(
      kTrustDomain);
}

absl::StatusOr<std::string> FindRoot() {
  std::error_code ignored;
  for (const std::string& runfiles :
       {fs::read_symlink("/proc/self/exe", ignored).string() + ".runfiles",
        os::Environment("TEST_SRCDIR")}) {
    if (fs::exists(runfiles + "/trimtab/charts", ignored))
      return runfiles + "/trimtab";
  }
  return absl::NotFoundError(
      "the services and the chart are not beside this program: run ./dev up");
}

absl::StatusOr<Suite> Suite::Install(ControlPlane& plane,
                                     const std::string& root) {
  ABSL_ASSIGN_OR_RETURN(
      pki::KeyPair authority,
      LoadAuthority(plane.folder().Path("trimtab-ca"), "trimtab"));
  ABSL_ASSIGN_OR_RETURN(
      const std::string chart,
      os::Output({{"helm", "template", "trimtab", root + "/charts/trimtab",
                   "--namespace", kSuiteNamespace, "--kubeconfig",
                   plane.kubeconfig()}}));
  const json::Value trust = {
      {"apiVersion", "v1"},
      {"kind", "ConfigMap"},
      {"metadata", {{"name", "trimtab-trust"}, {"namespace", kSuiteNamespace}}},
      {"data",
       {{"ca.crt", authority.certificate_pem}, {"trustDomain", kTrustDomain}}}};
  ABSL_RETURN_IF_ERROR(plane.Apply(absl::StrCat(
      "apiVersion: v1\nkind: Namespace\nmetadata: {name: ", kSuiteNamespace,
      "}\n---\n", json::Serialize(trust), "\n", chart)));
  return Suite(plane, root, std::move(authority));
}

absl::StatusOr<std::string> Suite::MakeIdentity(
    const kube::ServiceAccount& account) const {
  const Folder& folder = plane_->folder();
  std::string path =
      folder.Path(absl::StrCat("identities/", account.ns, ".", account.name));
  // Another replica may be reading it.
  if (fs::exists(path + "/tls.crt")) return path;
  fs::create_directories(path);
  ABSL_ASSIGN_OR_RETURN(const pki::KeyPair pair,
                        pki::MakeLeaf({.common_name = account.name,
                                       .ip_addresses = {folder.host()},
                                       .uris = {account.SpiffeId(kTrustDomain)},
                                       .life = absl::Hours(24 * 3650)},
                                      authority_));
  ABSL_RETURN_IF_ERROR(
      os::WriteFile(path + "/ca.crt", authority_.certificate_pem));
  ABSL_RETURN_IF_ERROR(SaveKeyPair(path + "/tls", pair));
  return path;
}

absl::Status Suite::Launch(Replica replica) const {
  const Folder& folder = plane_->folder();
  const std::string& service = replica.service;
  const std::string name = replica.name.empty() ? service : replica.name;
  const kube::ServiceAccount account{kSuiteNamespace, "trimtab-" + service};
  ABSL_ASSIGN_OR_RETURN(const std::string identity, MakeIdentity(account));
  const std::string kubeconfig = folder.Path(name + ".kubeconfig");
  ABSL_ASSIGN_OR_RETURN(const std::string token, plane_->Token(account, ""));
  ABSL_RETURN_IF_ERROR(plane_->WriteKubeconfig(
      kubeconfig,
      replica.api_server.empty() ? plane_->address() : replica.api_server,
      json::Serialize(json::Object{{"token", token}})));

  // In the environment, so that a replica's own flags can override them.
  os::Command command{
      .arguments = {absl::StrCat(root_, "/services/", service, "/", service)},
      .environment = {{"TRIMTAB_KUBECONFIG", kubeconfig},
                      {"TRIMTAB_TLS_DIR", identity},
                      {"TRIMTAB_NAMESPACE", kSuiteNamespace}}};
  command.arguments.insert(command.arguments.end(), replica.flags.begin(),
                           replica.flags.end());
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_LISTEN"],
                        folder.Address(name));
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_HTTP_LISTEN"],
                        folder.Address(name + "-http"));
  if (service != "gateway") {
    ABSL_ASSIGN_OR_RETURN(const std::string own_token,
                          plane_->Token(account, "trimtab"));
    ABSL_RETURN_IF_ERROR(os::WriteFile(identity + "/token", own_token));
    command.environment["TRIMTAB_TOKEN_FILE"] = identity + "/token";
    if (replica.gateway.empty()) {
      ABSL_ASSIGN_OR_RETURN(replica.gateway, folder.Address("gateway"));
    }
    command.environment["TRIMTAB_GATEWAY"] = replica.gateway;
  }
  return folder.Start(name, std::move(command));
}

absl::Status Suite::Start(Replica replica) const {
  const std::string name =
      replica.name.empty() ? replica.service : replica.name;
  ABSL_RETURN_IF_ERROR(Launch(std::move(replica)));
  return plane_->folder().Await(
      name, [&] { return Fetch(name, "/readyz").status(); });
}

absl::Status Suite::StartReconciler(const std::string& name,
                                    const kube::ServiceAccount& account,
                                    os::Command command) const {
  const Folder& folder = plane_->folder();
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_LISTEN"],
                        folder.Address(name));
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_TLS_DIR"],
                        MakeIdentity(account));
  folder.Stop(name);
  const size_t logged = folder.Log(name).size();
  ABSL_RETURN_IF_ERROR(folder.Start(name, std::move(command)));
  return folder.Await(name, [&] {
    return absl::StrContains(folder.Log(name).substr(logged), "listening on")
               ? absl::OkStatus()
               : absl::UnavailableError("it does not listen");
  });
}

absl::StatusOr<std::string> Suite::Fetch(const std::string& name,
                                         const std::string& path) const {
  ABSL_ASSIGN_OR_RETURN(const std::string address,
                        plane_->folder().Address(name + "-http"));
  return kube::Client({.server = "http://" + address}).Send({.path = path});
}

}  // namespace trimtab::sandbox
