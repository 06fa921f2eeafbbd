#include "libs/kube/config.h"

#include <filesystem>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/json/json.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::kube {
namespace {

// A cluster, user or context, with the file that its paths are relative to.
struct Entry {
  json::Value body;
  std::string file;

  std::string Text(std::string_view field) const {
    return std::string(json::StringAt(body, {field}));
  }

  std::string Resolve(const std::string& path) const {
    if (path.empty()) return path;
    return std::filesystem::absolute(file).parent_path() / path;
  }

  // From FIELD-data, or else from the file that FIELD names.
  absl::StatusOr<Material> Pem(const std::string& field) const {
    Material material;
    if (!absl::Base64Unescape(Text(field + "-data"), &material.content)) {
      return absl::InvalidArgumentError(
          absl::StrCat(file, ": ", field, "-data is not base64"));
    }
    if (material.empty()) material.file = Resolve(Text(field));
    return material;
  }
};

class Kubeconfig {
 public:
  absl::Status Merge(const std::string& file) {
    ABSL_ASSIGN_OR_RETURN(const std::string text, os::ReadFile(file));
    ABSL_ASSIGN_OR_RETURN(const auto documents, json::ParseYaml(text),
                          _.SetPrepend() << file << ": ");
    files_.push_back(file);
    if (documents.empty()) return absl::OkStatus();
    if (documents.size() > 1 || !documents[0].is_object()) {
      return absl::InvalidArgumentError(
          file +
          ": a kubeconfig is one YAML mapping; to use several, list "
          "their files in KUBECONFIG");
    }
    if (current_.empty()) {
      current_ = json::StringAt(documents[0], {"current-context"});
    }
    for (const std::string type : {"cluster", "user", "context"}) {
      for (const auto& item : json::ArrayAt(documents[0], {type + "s"})) {
        entries_.try_emplace(
            {type, std::string(json::StringAt(item, {"name"}))},
            Entry{json::At(item, {type}), file});
      }
    }
    return absl::OkStatus();
  }

  // An empty name gives an empty entry.
  absl::StatusOr<Entry> Find(const std::string& type,
                             const std::string& name) const {
    if (name.empty()) return Entry();
    const auto found = entries_.find({type, name});
    if (found != entries_.end()) return found->second;
    return absl::InvalidArgumentError(
        absl::StrCat("no ", type, " \"", name, "\" in ", Sources()));
  }

  std::string Sources() const {
    return files_.empty() ? "any kubeconfig (none was found)"
                          : absl::StrJoin(files_, ", ");
  }
  const std::string& current() const { return current_; }

 private:
  std::vector<std::string> files_;
  std::string current_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

std::string Either(const std::string& first, const std::string& second) {
  return first.empty() ? second : first;
}

ExecPlugin ReadExec(const Entry& user, const Entry& cluster,
                    const Config& config) {
  const json::Value& exec = json::At(user.body, {"exec"});
  ExecPlugin plugin;
  plugin.install_hint = json::StringAt(exec, {"installHint"});
  const std::string program(json::StringAt(exec, {"command"}));
  plugin.command.arguments = {
      absl::StrContains(program, '/') ? user.Resolve(program) : program};
  for (const json::Value& argument : json::ArrayAt(exec, {"args"})) {
    plugin.command.arguments.push_back(argument.is_string()
                                           ? std::string(argument.get_string())
                                           : json::Serialize(argument));
  }
  for (const json::Value& variable : json::ArrayAt(exec, {"env"})) {
    plugin.command
        .environment[std::string(json::StringAt(variable, {"name"}))] =
        json::StringAt(variable, {"value"});
  }
  json::Value info = {{"apiVersion", json::At(exec, {"apiVersion"})},
                      {"kind", "ExecCredential"}};
  json::Ensure(info, {"spec", "interactive"}) = false;
  if (json::BoolAt(exec, {"provideClusterInfo"})) {
    json::Value& about = json::Ensure(info, {"spec", "cluster"});
    about = {{"server", config.server},
             {"tls-server-name", config.tls_server_name},
             {"insecure-skip-tls-verify", config.insecure_skip_verify},
             {"certificate-authority-data", absl::Base64Escape(config.ca_pem)},
             {"proxy-url", config.proxy_url}};
    for (const auto& extension : json::ArrayAt(cluster.body, {"extensions"})) {
      if (json::StringAt(extension, {"name"}) ==
          "client.authentication.k8s.io/exec") {
        json::Ensure(about, {"config"}) = json::At(extension, {"extension"});
      }
    }
  }
  plugin.command.environment["KUBERNETES_EXEC_INFO"] = json::Serialize(info);
  return plugin;
}

absl::Status ReadUser(const Entry& user, const Entry& cluster, Config& config) {
  for (const char* field : {"auth-provider", "username"}) {
    if (!json::At(user.body, {field}).is_null()) {
      return absl::InvalidArgumentError(absl::StrCat(
          user.file, ": \"", field,
          "\" is not supported; use a token, a client certificate or an exec "
          "plugin"));
    }
  }
  config.token = {user.Text("token"), user.Resolve(user.Text("tokenFile"))};
  ABSL_ASSIGN_OR_RETURN(config.client_certificate,
                        user.Pem("client-certificate"));
  ABSL_ASSIGN_OR_RETURN(config.client_key, user.Pem("client-key"));
  if (json::At(user.body, {"exec"}).is_object()) {
    config.exec = ReadExec(user, cluster, config);
  }
  config.impersonate_user = user.Text("as");
  for (const json::Value& group : json::ArrayAt(user.body, {"as-groups"})) {
    config.impersonate_groups.emplace_back(json::StringAt(group, {}));
  }
  return absl::OkStatus();
}

absl::StatusOr<Config> FromKubeconfig(const Kubeconfig& files,
                                      const ConfigFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(
      const Entry context,
      files.Find("context", Either(flags.context, files.current())));
  ABSL_ASSIGN_OR_RETURN(
      const Entry cluster,
      files.Find("cluster", Either(flags.cluster, context.Text("cluster"))));
  ABSL_ASSIGN_OR_RETURN(
      const Entry user,
      files.Find("user", Either(flags.user, context.Text("user"))));
  Config config;
  config.server = Either(flags.server, cluster.Text("server"));
  if (config.server.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("no current context with a server in ", files.Sources(),
                     "; set KUBECONFIG, or pass --kubeconfig or --context"));
  }
  if (!absl::StrContains(config.server, "://")) {
    config.server = "https://" + config.server;
  }
  while (config.server.ends_with('/')) config.server.pop_back();
  config.tls_server_name = cluster.Text("tls-server-name");
  config.proxy_url = cluster.Text("proxy-url");
  config.insecure_skip_verify =
      json::BoolAt(cluster.body, {"insecure-skip-tls-verify"});
  ABSL_ASSIGN_OR_RETURN(const Material ca,
                        cluster.Pem("certificate-authority"));
  config.ca_pem = ca.content;
  if (!ca.file.empty()) {
    ABSL_ASSIGN_OR_RETURN(config.ca_pem, os::ReadFile(ca.file));
  }
  config.ns = Either(context.Text("namespace"), config.ns);
  // As in kubectl, credentials never travel in the clear.
  if (config.server.starts_with("https://")) {
    ABSL_RETURN_IF_ERROR(ReadUser(user, cluster, config));
    if (!flags.token.empty()) config.token = {flags.token, ""};
  }
  return config;
}

absl::StatusOr<Config> InCluster(const std::string& host,
                                 const std::string& folder) {
  Config config;
  config.server = absl::StrCat(
      "https://", absl::StrContains(host, ':') ? "[" + host + "]" : host, ":",
      Either(os::Environment("KUBERNETES_SERVICE_PORT"), "443"));
  config.token.file = folder + "token";
  ABSL_ASSIGN_OR_RETURN(config.ca_pem, os::ReadFile(folder + "ca.crt"));
  ABSL_ASSIGN_OR_RETURN(config.ns, os::ReadFile(folder + "namespace"));
  absl::StripAsciiWhitespace(&config.ns);
  return config;
}

absl::StatusOr<Config> Locate(const ConfigFlags& flags) {
  Kubeconfig files;
  if (!flags.kubeconfig.empty()) {
    ABSL_RETURN_IF_ERROR(files.Merge(flags.kubeconfig));
    return FromKubeconfig(files, flags);
  }
  std::string list = os::Environment("KUBECONFIG");
  if (list.empty()) {
    const std::string home = os::Environment("HOME") + "/.kube/config";
    const std::string host = os::Environment("KUBERNETES_SERVICE_HOST");
    std::error_code ignored;
    if (!host.empty() && flags.server.empty() &&
        !std::filesystem::exists(home, ignored)) {
      return InCluster(host, flags.pod_folder);
    }
    list = home;
  }
  for (const auto file : absl::StrSplit(list, ':', absl::SkipEmpty())) {
    absl::Status status = files.Merge(std::string(file));
    if (!status.ok() && !absl::IsNotFound(status)) return status;
  }
  return FromKubeconfig(files, flags);
}

}  // namespace

absl::StatusOr<Config> LoadConfig(const ConfigFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(Config config, Locate(flags));
  config.ns = Either(flags.ns, config.ns);
  if (!flags.as.empty() || !flags.as_groups.empty()) {
    config.impersonate_user = flags.as;
    config.impersonate_groups = flags.as_groups;
  }
  return config;
}

}  // namespace trimtab::kube
