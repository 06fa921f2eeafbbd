#include "libs/sandbox/suite.h"

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/os/file.h"

namespace trimtab::sandbox {

namespace {

namespace fs = std::filesystem;

constexpr char kTrustFile[] = "trimtab-ca.crt";
constexpr char kRenderedChart[] = "/charts/sandbox.yaml";

// An object in the suite's namespace, as "RESOURCE/NAME".
absl::StatusOr<json::Value> Read(ControlPlane& plane,
                                 const std::string& object) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string text,
      plane.client().Send(
          {.path = absl::StrCat("/api/v1/namespaces/", kSuiteNamespace, "/",
                                object)}));
  return json::Parse(text);
}

}  // namespace

std::string IdOf(const std::string& service) {
  return kube::ServiceAccount{kSuiteNamespace, "trimtab-" + service}.SpiffeId(
      kTrustDomain);
}

bool IsPackage(const std::string& root) {
  std::error_code ignored;
  return fs::exists(root + kRenderedChart, ignored);
}

absl::StatusOr<std::string> FindRoot() {
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored);
  if (std::string above = program.parent_path().parent_path(); IsPackage(above))
    return above;
  for (const std::string& runfiles :
       {program.string() + ".runfiles", os::Environment("TEST_SRCDIR")}) {
    if (fs::exists(runfiles + "/trimtab/charts", ignored))
      return runfiles + "/trimtab";
  }
  return absl::NotFoundError(
      "the services and the chart are not beside this program: run ./dev up");
}

absl::StatusOr<std::string> SaveTrust(const Folder& folder) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string trust,
      os::Output({{"kubectl", "--kubeconfig", folder.Path("kubeconfig"),
                   "--cache-dir", folder.Path("kubectl-cache"), "--namespace",
                   kSuiteNamespace, "get", "configmap/trimtab-trust",
                   R"(--output=jsonpath={.data.ca\.crt})"}}));
  ABSL_RETURN_IF_ERROR(os::WriteFile(folder.Path(kTrustFile), trust));
  return folder.Path(kTrustFile);
}

absl::StatusOr<Suite> Suite::Install(ControlPlane& plane,
                                     const std::string& root, Tls tls) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string chart,
      IsPackage(root)
          ? os::ReadFile(root + kRenderedChart)
          : os::Output(
                {{"helm", "template", "trimtab", root + "/charts/trimtab",
                  "--set=workloads=false", "--namespace", kSuiteNamespace,
                  "--kubeconfig", plane.kubeconfig()}}));
  Suite suite(plane, root, tls);
  std::string first = absl::StrCat(
      "apiVersion: v1\nkind: Namespace\nmetadata: {name: ", kSuiteNamespace,
      "}\n");
  if (tls == Tls::kFiles) {
    ABSL_ASSIGN_OR_RETURN(const pki::KeyPair authority, suite.Authority());
    const json::Value trust = {
        {"apiVersion", "v1"},
        {"kind", "ConfigMap"},
        {"metadata",
         {{"name", "trimtab-trust"}, {"namespace", kSuiteNamespace}}},
        {"data",
         {{"ca.crt", authority.certificate_pem},
          {"trustDomain", kTrustDomain}}}};
    absl::StrAppend(&first, "---\n", json::Serialize(trust), "\n");
  }
  ABSL_RETURN_IF_ERROR(plane.Apply(first + chart));
  return suite;
}

absl::StatusOr<pki::KeyPair> Suite::Authority() const {
  if (tls_ == Tls::kFiles)
    return LoadAuthority(plane_->folder().Path("trimtab-ca"), "trimtab");
  ABSL_ASSIGN_OR_RETURN(const json::Value secret,
                        Read(*plane_, "secrets/trimtab-ca-trimtab"));
  pki::KeyPair pair;
  absl::Base64Unescape(json::StringAt(secret, {"data", "ca.crt"}),
                       &pair.certificate_pem);
  absl::Base64Unescape(json::StringAt(secret, {"data", "ca.key"}),
                       &pair.key_pem);
  return pair;
}

absl::StatusOr<std::string> Suite::Trust() const {
  if (tls_ == Tls::kFiles)
    return os::ReadFile(plane_->folder().Path(kTrustFile));
  ABSL_ASSIGN_OR_RETURN(const json::Value map,
                        Read(*plane_, "configmaps/trimtab-trust"));
  return std::string(json::StringAt(map, {"data", "ca.crt"}));
}

std::string Suite::ca_file() const {
  std::string path = plane_->folder().Path(kTrustFile);
  // If this fails, so does whoever uses the file.
  if (const auto trust = Trust(); trust.ok())
    os::WriteFile(path, *trust).IgnoreError();
  return path;
}

absl::Status Suite::Equip(const kube::ServiceAccount& account,
                          os::Command& command) const {
  const Folder& folder = plane_->folder();
  const std::string path =
      folder.Path(absl::StrCat("accounts/", account.ns, ".", account.name));
  fs::create_directories(path);
  // What the kubelet would mount.
  for (const auto& [file, audience] :
       {std::pair{"/token", ""}, {"/trimtab-token", "trimtab"}}) {
    ABSL_ASSIGN_OR_RETURN(const std::string token,
                          plane_->Token(account, audience));
    ABSL_RETURN_IF_ERROR(os::WriteFile(path + file, token));
  }
  ABSL_RETURN_IF_ERROR(
      os::WriteFile(path + "/ca.crt", plane_->authority().certificate_pem));
  auto& environment = command.environment;
  environment["TRIMTAB_TOKEN_FILE"] = path + "/trimtab-token";
  environment["TRIMTAB_ACCOUNT_DIR"] = path;
  environment["KUBERNETES_SERVICE_HOST"] = folder.host();
  environment["KUBERNETES_SERVICE_PORT"] =
      plane_->address().substr(folder.host().size() + 1);
  ABSL_ASSIGN_OR_RETURN(environment["TRIMTAB_CERTIFICATES"],
                        folder.Address("certificates"));
  if (tls_ == Tls::kFiles) {
    ABSL_ASSIGN_OR_RETURN(environment["TRIMTAB_TLS_DIR"],
                          MakeIdentity(account));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Suite::MakeIdentity(
    const kube::ServiceAccount& account) const {
  const Folder& folder = plane_->folder();
  std::string path =
      folder.Path(absl::StrCat("identities/", account.ns, ".", account.name));
  // Another replica may be reading it.
  if (fs::exists(path + "/tls.crt")) return path;
  fs::create_directories(path);
  ABSL_ASSIGN_OR_RETURN(const pki::KeyPair authority, Authority());
  ABSL_ASSIGN_OR_RETURN(
      const pki::KeyPair pair,
      MakeLeafOf(authority, {.ip_addresses = {folder.host()},
                             .uris = {account.SpiffeId(kTrustDomain)}}));
  ABSL_RETURN_IF_ERROR(
      os::WriteFile(path + "/ca.crt", authority.certificate_pem));
  ABSL_RETURN_IF_ERROR(SaveKeyPair(path + "/tls", pair));
  return path;
}

absl::Status Suite::Launch(Replica replica) const {
  const Folder& folder = plane_->folder();
  const std::string& service = replica.service;
  const std::string name = replica.name.empty() ? service : replica.name;
  const kube::ServiceAccount account{kSuiteNamespace, "trimtab-" + service};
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
                      {"TRIMTAB_SERVICE_IP", folder.host()},
                      {"TRIMTAB_NAMESPACE", kSuiteNamespace}}};
  command.arguments.insert(command.arguments.end(), replica.flags.begin(),
                           replica.flags.end());
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_LISTEN"],
                        folder.Address(name));
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_HTTP_LISTEN"],
                        folder.Address(name + "-http"));
  ABSL_RETURN_IF_ERROR(Equip(account, command));
  if (replica.gateway.empty()) {
    ABSL_ASSIGN_OR_RETURN(replica.gateway, folder.Address("gateway"));
  }
  command.environment["TRIMTAB_GATEWAY"] = replica.gateway;
  if (service == "admission") {
    // With no node, no Service leads anywhere, and no balancer needs time.
    ABSL_ASSIGN_OR_RETURN(const std::string https,
                          folder.Address(name + "-https"));
    command.environment["TRIMTAB_HTTPS_LISTEN"] = https;
    command.environment["TRIMTAB_WEBHOOK_URL"] = "https://" + https;
    command.environment["TRIMTAB_SHUTDOWN_DELAY"] = "1ms";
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
  ABSL_ASSIGN_OR_RETURN(const std::string address, folder.Address(name));
  command.environment.try_emplace("TRIMTAB_LISTEN", address);
  ABSL_ASSIGN_OR_RETURN(command.environment["TRIMTAB_GATEWAY"],
                        folder.Address("gateway"));
  ABSL_RETURN_IF_ERROR(Equip(account, command));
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
