#include "cli/session.h"

#include <algorithm>
#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "libs/engine/writer.h"
#include "libs/kube/kind_names.h"

namespace trimtab::cli {

void SessionOptions::AddTo(serving::Flags& flags) {
  flags.Add("--kubeconfig", kubectl.kubeconfig, "As for kubectl");
  flags.Add("--context", kubectl.context, "As for kubectl");
  flags.Add("--cluster", kubectl.cluster, "As for kubectl");
  flags.Add("--user", kubectl.user, "As for kubectl");
  flags.Add("-s,--server", kubectl.server, "As for kubectl");
  flags.Add("--token", kubectl.token, "As for kubectl");
  flags.Add("--as", kubectl.as, "As for kubectl");
  flags.Add("--as-group", kubectl.as_groups, "As for kubectl");
  flags.Add("-n,--namespace", kubectl.ns, "As for kubectl");
  flags.Add("--suite-namespace", suite_namespace, "Where Trimtab is installed");
  flags.Add("-o,--output", output, "text or json");
}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(
    const SessionOptions& options) {
  if (options.output != "text" && options.output != "json") {
    return absl::InvalidArgumentError("--output is text or json");
  }
  ABSL_ASSIGN_OR_RETURN(kube::Config config, kube::LoadConfig(options.kubectl));
  return std::unique_ptr<Session>(new Session(options, std::move(config)));
}

absl::StatusOr<json::Value> Session::Find(const std::string& reference) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(reference, absl::MaxSplits('/', 1));
  if (parts.first.empty() || parts.second.empty()) {
    return absl::InvalidArgumentError(
        "name the object as KIND/NAME, such as website/hello");
  }
  ABSL_ASSIGN_OR_RETURN(const kube::Resource resource,
                        kube::KindNamed(client_, parts.first));
  return Get({resource.api_version, resource.kind},
             resource.namespaced ? client_.config().ns : "", parts.second);
}

absl::StatusOr<json::Value> Session::Get(const engine::Kind& kind,
                                         const std::string& ns,
                                         const std::string& name) {
  cluster::api::GetRequest request;
  *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
  request.set_namespace_(ns);
  request.set_name(name);
  ABSL_ASSIGN_OR_RETURN(const auto response, cluster_.Get(request, {}),
                        _ << (ns.empty() ? "" : "in namespace " + ns));
  return json::Parse(response.object());
}

absl::StatusOr<std::vector<json::Value>> Session::List(
    const engine::Kind& kind, const std::string& ns,
    const std::string& selector) {
  cluster::api::ListRequest request;
  cluster::api::Query& query = *request.mutable_query();
  *query.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
  ABSL_ASSIGN_OR_RETURN(const auto resource,
                        cluster_.Resolve(query.kind(), {}));
  if (resource->namespaced) query.set_namespace_(ns);
  query.set_label_selector(selector);
  return engine::ReadObjects(cluster_, request, {});
}

absl::StatusOr<std::vector<json::Value>> Session::Controllers() {
  auto controllers = List({"trimtab.io/v1alpha1", "Controller"}, "");
  if (absl::IsFailedPrecondition(controllers.status())) {
    return absl::FailedPreconditionError(
        "Trimtab is not installed in the cluster at " +
        client_.config().server);
  }
  return controllers;
}

void Session::Print(const json::Value& report,
                    std::string (*to_text)(const json::Value&)) const {
  if (options_.output == "json") {
    std::cout << json::Serialize(report) << "\n";
    return;
  }
  std::cout << Printable(to_text(report));
}

absl::Status Session::Write(const json::Value& object,
                            cluster::api::Write::Verb verb,
                            const json::Value& body) {
  cluster::api::WriteRequest request;
  cluster::api::Write& write = *request.add_writes() =
      engine::Order::On(object, verb, body, nullptr, "").write;
  write.mutable_preconditions()->clear_resource_version();
  write.set_field_manager("trimtab");
  return cluster::WriteOne(cluster_, request, {}).status();
}

absl::Status Session::Patch(const json::Value& object,
                            const json::Value& patch) {
  return Write(object, cluster::api::Write::VERB_MERGE_PATCH, patch);
}

absl::Status Session::Send(cluster::api::Write::Verb verb,
                           const json::Value& object) {
  return Write(object, verb, object);
}

absl::Status Session::Remove(const json::Value& object) {
  absl::Status status =
      Write(object, cluster::api::Write::VERB_DELETE, nullptr);
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<json::Array> Session::Unfinalize(const json::Value& object,
                                                bool dry_run) {
  json::Array removed;
  json::Array others;
  for (const json::Value& each :
       json::ArrayAt(object, {"metadata", "finalizers"}))
    (json::StringAt(each, {}).starts_with("trimtab.io/") ? removed : others)
        .push_back(each);
  if (removed.empty()) return removed;
  json::Value patch;
  json::Ensure(patch, {"metadata", "finalizers"}) = std::move(others);
  cluster::api::WriteRequest request;
  *request.add_writes() =
      engine::Order::On(object, cluster::api::Write::VERB_MERGE_PATCH, patch,
                        nullptr, "")
          .write;
  request.mutable_writes(0)->set_dry_run(dry_run);
  ABSL_RETURN_IF_ERROR(cluster::WriteOne(cluster_, request, {}).status());
  return removed;
}

std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  return text;
}

}  // namespace trimtab::cli
