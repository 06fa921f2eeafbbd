#include "services/orchestrator/claims/teardown.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "libs/engine/writer.h"
#include "services/orchestrator/claims/supervisor.h"

namespace trimtab::orchestrator::claims {
namespace {

// The claims or, if there are none, the composites. They are read from the API
// server, and only of CRDs that are the definition's own.
absl::StatusOr<std::vector<json::Value>> NextToGo(
    engine::Writer& writer, const v1::FinalizeRequest& request) {
  for (const std::string_view scope : {"Namespaced", "Cluster"}) {
    for (const std::string& text : request.children()) {
      ABSL_ASSIGN_OR_RETURN(const json::Value crd, json::Parse(text));
      const json::Value& spec = json::At(crd, {"spec"});
      if (json::StringAt(spec, {"scope"}) != scope ||
          !engine::Holds(crd, "Established"))
        continue;
      engine::Kind kind{
          .kind = std::string(json::StringAt(spec, {"names", "kind"}))};
      for (const json::Value& version : json::ArrayAt(spec, {"versions"})) {
        if (!json::BoolAt(version, {"storage"})) continue;
        kind.api_version = absl::StrCat(json::StringAt(spec, {"group"}), "/",
                                        json::StringAt(version, {"name"}));
      }
      ABSL_ASSIGN_OR_RETURN(auto instances, writer.ReadAll(kind, "", ""));
      if (!instances.empty()) return instances;
    }
  }
  return std::vector<json::Value>();
}

}  // namespace

absl::StatusOr<v1::FinalizeResponse> TearDown(
    const Context& context, const engine::Spec& spec,
    const v1::FinalizeRequest& request, const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
  const engine::Parent definition(std::move(object));
  v1::FinalizeResponse reply;
  // `kubectl delete --cascade=orphan` keeps the CRDs, and so every instance.
  reply.set_done(engine::Record::Of(spec, definition).orphaning);
  if (reply.done()) return reply;
  reply.set_requeue_after_seconds(1);

  // Asked before the list, so that nothing gains a finalizer after it.
  const bool stopped =
      IsStopped(definition) &&
      !context.roster.Find(
          logic::Definition::Read(definition.object()).CompositeController());
  engine::Writer writer(context.cluster, spec, context.leading, stop);
  ABSL_ASSIGN_OR_RETURN(const auto instances, NextToGo(writer, request));
  engine::Annotate(
      *reply.mutable_patches(), definition.object(), kStoppedAnnotation,
      instances.empty() ? json::Value(definition.uid()) : json::Value());
  if (instances.empty()) {
    reply.set_done(stopped);
    reply.set_pending(true);
    return reply;
  }

  const bool may_delete =
      json::StringAt(definition.object(), {"spec", "onDelete"}) ==
      "DeleteInstances";
  std::vector<std::string> names;
  std::vector<engine::Order> orders;
  for (const json::Value& instance : instances) {
    names.push_back(engine::ObjectId::Of(instance).ToString());
    // Its owner would only make it again.
    if (const json::Value& owner = engine::ControllerOf(instance);
        owner.is_object()) {
      absl::StrAppend(&names.back(), " (part of ",
                      json::StringAt(owner, {"kind"}), " ",
                      json::StringAt(owner, {"name"}), ")");
    } else if (may_delete && !engine::IsDeleting(instance)) {
      orders.push_back(engine::Order::On(instance,
                                         cluster::api::Write::VERB_DELETE,
                                         nullptr, nullptr, "delete")
                           .As(ClaimsAccount(context)));
    }
  }
  // One that has changed meanwhile is met again.
  const absl::Status sent = writer.SendAll(orders);
  if (!absl::IsAborted(sent)) ABSL_RETURN_IF_ERROR(sent);
  if (!may_delete) reply.set_requeue_after_seconds(30);
  reply.set_message(absl::StrCat(
      may_delete ? "these go first: "
                 : "it still has instances; delete them, or set spec.onDelete "
                   "to DeleteInstances: ",
      engine::Summarize(names)));
  return reply;
}

}  // namespace trimtab::orchestrator::claims
