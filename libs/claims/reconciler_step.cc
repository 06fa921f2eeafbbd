// A step that is a Trimtab reconciler, with the composite as its parent.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/metadata.h"
#include "libs/claims/pipeline.h"
#include "libs/engine/manifest.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"

namespace trimtab::claims {
namespace {

constexpr int kMaxCalls = 9;

// A step is shown only what it asks for: other answers may hold another step's
// credentials.
template <typename Request, typename Response>
absl::StatusOr<std::optional<Response>> Ask(
    const Callees& callees,
    absl::StatusOr<Response> (engine::Reconciler::*call)(
        const Request&, const std::stop_token&),
    Request request, const Step& step, const Scene& scene, Needs& needs) {
  ABSL_ASSIGN_OR_RETURN(const auto reconciler, callees.reconciler(step));
  request.set_controller(scene.controller);
  request.set_parent(json::Serialize(scene.composite));
  for (const auto& [name, object] : scene.composed)
    request.add_children(json::Serialize(object));
  request.set_dry_run(scene.dry_run);
  if (!step.input.is_null()) request.set_input(json::Serialize(step.input));

  for (int calls = 0; calls < kMaxCalls; ++calls) {
    ABSL_ASSIGN_OR_RETURN(Response reply,
                          ((*reconciler).*call)(request, scene.stop));
    bool seen = true;
    Answers answers;
    for (const v1::Need& need : reply.needs()) {
      seen &= engine::Require(request.related(), needs, need) != nullptr;
      if (const auto* answer = engine::Require(scene.answers, needs, need))
        *answers.Add() = *answer;
    }
    if (seen) return reply;
    if (answers.size() < reply.needs_size()) return std::nullopt;
    *request.mutable_related() = std::move(answers);
  }
  return absl::FailedPreconditionError("it still had new needs after 9 calls");
}

absl::Status TakeChild(const Callees& callees, const Scene& scene,
                       v1::Child child, std::set<std::string>& taken,
                       Draft& draft) {
  ABSL_ASSIGN_OR_RETURN(
      json::Value object, json::ParseObject(child.object()),
      _.SetCode(absl::StatusCode::kFailedPrecondition).SetPrepend()
          << "a child is ");
  const engine::ObjectId id = engine::ObjectId::Of(object);

  const json::Value& notes = json::At(object, {"metadata", "annotations"});
  std::string name(json::StringAt(notes, {kResourceNameAnnotation}));
  if (name.empty() && id.name.empty())
    return absl::FailedPreconditionError("a " + id.kind + " has no name");
  if (name.empty()) {
    name = absl::StrCat(id.kind, id.group.empty() ? "" : ".", id.group, " ",
                        kube::QualifiedName(id.ns, id.name));
  }
  if (!taken.insert(name).second)
    return absl::FailedPreconditionError(name + " is in the reply twice");

  const auto live = scene.composed.find(name);
  bool ready = live != scene.composed.end();
  if (ready) {
    // Only for a custom kind that says nothing does the answer matter.
    const bool mute = id.group.find('.') != std::string::npos &&
                      engine::ConditionOf(live->second, "Ready").is_null();
    ready = engine::IsReady(
        live->second, !mute || callees.has_status(engine::Kind::Of(object)));
    // What exists is published, not what a create-only child would have been.
    if (engine::Kind::Of(object) == engine::Kind{"v1", "Secret"} &&
        json::StringAt(notes, {kPublishAnnotation}) == "true") {
      for (auto& [key, value] : engine::SecretData(live->second))
        draft.details[key] = std::move(value);
    }
  }
  child.clear_object();
  Draft::Resource& slot = draft.resources[name];
  child.set_irreplaceable(child.irreplaceable() || slot.policy.irreplaceable());
  slot = {std::move(object), ready, std::move(child), slot.stays_put};
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> RunReconciler(const Callees& callees, const Step& step,
                                   const Scene& scene, Draft& draft) {
  v1::ReconcileRequest request;
  for (const auto& [name, resource] : draft.resources) {
    json::Value object = resource.object;
    json::Ensure(object, {"metadata", "annotations", kResourceNameAnnotation}) =
        name;
    request.add_desired(json::Serialize(object));
  }
  ABSL_ASSIGN_OR_RETURN(auto reply, Ask(callees, &engine::Reconciler::Reconcile,
                                        std::move(request), step, scene,
                                        *draft.reply.mutable_needs()));
  if (!reply) return false;

  std::set<std::string> taken;
  for (v1::Child& child : *reply->mutable_children())
    ABSL_RETURN_IF_ERROR(
        TakeChild(callees, scene, std::move(child), taken, draft));
  draft.complete &= reply->complete();
  if (!reply->status().empty()) {
    ABSL_ASSIGN_OR_RETURN(
        const json::Value status, json::ParseObject(reply->status()),
        _.SetCode(absl::StatusCode::kFailedPrecondition).SetPrepend()
            << "the status is ");
    json::MergePatch(json::Ensure(draft.composite.object, {"status"}), status);
  }
  for (const v1::Condition& condition : reply->conditions()) {
    draft.Set(condition, true);
    if (condition.type() != "Ready") continue;
    draft.composite.ready = condition.status() == v1::Condition::STATUS_TRUE;
    draft.unready_because = condition.message();
  }
  draft.reply.mutable_events()->MergeFrom(reply->events());
  draft.reply.mutable_patches()->MergeFrom(reply->patches());
  if (reply->pending()) draft.reply.set_pending(true);
  if (reply->requeue_after_seconds() > 0) {
    engine::RequeueAfter(draft.reply,
                         absl::Seconds(reply->requeue_after_seconds()));
  }
  return true;
}

absl::StatusOr<std::optional<v1::FinalizeResponse>> FinalizeStep(
    const Callees& callees, const Step& step, const Scene& scene,
    Needs& needs) {
  return Ask(callees, &engine::Reconciler::Finalize, v1::FinalizeRequest(),
             step, scene, needs);
}

}  // namespace trimtab::claims
