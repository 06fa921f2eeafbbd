#include "services/orchestrator/controllers/janitor.h"

#include "absl/algorithm/container.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"
#include "services/orchestrator/controllers/controllers.h"

namespace trimtab::orchestrator::controllers {
namespace {

namespace api = cluster::api;

constexpr size_t kMaxNoted = 200;

api::WatchRequest TerminatingNamespaces() {
  api::WatchRequest request;
  *request.mutable_query()->mutable_kind() =
      cluster::MakeKind("v1", "Namespace");
  request.mutable_query()->set_field_selector("status.phase=Terminating");
  request.mutable_query()->add_fields("/status/phase");
  return request;
}

api::AbandonRequest RequestFor(const engine::Spec& spec,
                               const std::string& ns) {
  api::AbandonRequest request;
  *request.mutable_kind() =
      cluster::MakeKind(spec.parent.api_version, spec.parent.kind);
  request.set_namespace_(ns);
  request.set_finalizer(spec.Finalizer());
  return request;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FindHeld(cluster::Cluster& cluster,
                                                  const engine::Spec& spec,
                                                  const std::string& ns,
                                                  const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const api::AbandonResponse response,
                        cluster.Abandon(RequestFor(spec, ns), stop));
  return std::vector<std::string>(response.held().begin(),
                                  response.held().end());
}

Janitor::Janitor(const Context& context)
    : context_(context),
      terminating_(context.cluster, {.request = TerminatingNamespaces(),
                                     .on_change = [](const auto&) {},
                                     .on_health = [] {}}),
      thread_([this](const std::stop_token& stop) { Loop(stop); }) {
  terminating_.Start();
}

void Janitor::Loop(const std::stop_token& stop) {
  while (os::Sleep(stop, absl::Seconds(2))) {
    if (!context_.leading()) continue;
    for (const store::ObjectPtr& ns : terminating_.InNamespace("")) {
      for (const Roster::Entry& entry : context_.roster.All()) {
        if (entry.built_in || entry.controller == nullptr) continue;
        const absl::Status status =
            Sweep(*entry.controller, std::string(ns->name()), stop);
        if (!status.ok() && !stop.stop_requested()) {
          LOG_EVERY_N_SEC(WARNING, 60)
              << entry.name << ", namespace " << ns->name() << ": "
              << status.message();
        }
      }
    }
  }
}

absl::Status Janitor::Sweep(const engine::Controller& controller,
                            const std::string& ns,
                            const std::stop_token& stop) {
  const engine::Spec& spec = controller.spec();
  std::vector<std::string> keys = controller.RefusedIn(ns);
  const absl::Status health = controller.report().health;
  if (!health.ok() && engine::ReasonOf(health) == engine::Reason::kForbidden &&
      (spec.account.ns == ns || spec.watch_namespace == ns)) {
    const auto held = FindHeld(context_.cluster, spec, ns, stop);
    // A cluster-scoped kind has nothing there.
    if (absl::IsInvalidArgument(held.status())) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(keys, held);
  }
  if (keys.empty()) return absl::OkStatus();
  keys.resize(std::min(keys.size(), kMaxNoted));
  ABSL_RETURN_IF_ERROR(Note(spec, keys, stop));
  // Their protected children would hold the namespace too.
  engine::Writer writer(context_.cluster, spec, context_.leading, stop);
  ABSL_RETURN_IF_ERROR(writer.Unprotect(
      ns, absl::StrCat(engine::kControllerLabel, "=", spec.name)));
  api::AbandonRequest request = RequestFor(spec, ns);
  for (const std::string& key : keys)
    request.add_names(key.substr(ns.size() + 1));
  return context_.cluster.Abandon(request, stop).status();
}

absl::Status Janitor::Note(const engine::Spec& spec,
                           const std::vector<std::string>& keys,
                           const std::stop_token& stop) {
  api::GetRequest get;
  *get.mutable_kind() = cluster::MakeKind(kApiVersion, "Controller");
  get.set_name(spec.name);
  ABSL_ASSIGN_OR_RETURN(const api::GetResponse stored,
                        context_.cluster.Get(get, stop));
  ABSL_ASSIGN_OR_RETURN(const json::Value object, json::Parse(stored.object()));
  std::vector<std::string> lines = absl::StrSplit(
      json::StringAt(object, {"metadata", "annotations", kAbandonedAnnotation}),
      '\n', absl::SkipEmpty());
  const size_t before = lines.size();
  for (const std::string& key : keys) {
    const std::string line = absl::StrCat(spec.parent.kind, " ", key);
    if (absl::c_linear_search(lines, line)) continue;
    LOG(WARNING) << spec.name << ": letting " << line << " go with no cleanup";
    lines.insert(lines.begin(), line);
  }
  if (lines.size() == before) return absl::OkStatus();
  lines.resize(std::min(lines.size(), kMaxNoted));

  json::Value patch;
  json::Ensure(patch, {"metadata", "annotations", kAbandonedAnnotation}) =
      absl::StrJoin(lines, "\n");
  api::WriteRequest request;
  *request.add_writes() =
      engine::Order::On(object, api::Write::VERB_MERGE_PATCH, patch, nullptr,
                        "")
          .write;
  return cluster::WriteOne(context_.cluster, request, stop).status();
}

}  // namespace trimtab::orchestrator::controllers
