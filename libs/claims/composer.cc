#include "libs/claims/composer.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/metadata.h"
#include "libs/claims/outcome.h"
#include "libs/engine/manifest.h"
#include "libs/engine/replies.h"

namespace trimtab::claims {
namespace {

std::string_view NoteOn(const json::Value& object, std::string_view key) {
  return json::StringAt(object, {"metadata", "annotations", key});
}

// Empty if all that it asks for can be honoured.
std::string_view Unsupported(const json::Value& composite) {
  const json::Value& spec = json::At(composite, {"spec"});
  if (json::StringAt(spec, {"compositionUpdatePolicy"}) == "Manual" ||
      json::At(spec, {"compositionRevisionSelector"}).is_object()) {
    return "Compositions have no revisions: set spec.compositionUpdatePolicy "
           "to Automatic, remove spec.compositionRevisionSelector, and name a "
           "Composition that does not change in spec.compositionRef";
  }
  if (json::At(spec, {"publishConnectionDetailsTo"}).is_object())
    return "use spec.writeConnectionSecretToRef in place of "
           "spec.publishConnectionDetailsTo";
  return "";
}

absl::Status InStep(const Step& step, const absl::Status& error) {
  return {error.code(),
          absl::StrCat("the step ", step.name, ": ", error.message())};
}

// Which of two objects that have one name in the pipeline is shown. A tenant
// can edit the annotation in its own namespace, and so must not hide another.
int Rank(const json::Value& composite, const json::Value& object) {
  return (engine::IsDeleting(object) ? 0 : 1) +
         (engine::ObjectId::Of(object).ns == ClaimNamespace(composite) ? 0 : 2);
}

class Composer : public engine::Reconciler {
 public:
  Composer(Definition definition, Callees callees)
      : definition_(std::move(definition)), callees_(std::move(callees)) {}

  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value composite,
                          json::Parse(request.parent()));
    v1::DelegateResponse reply;
    const std::optional<Composition> chosen =
        Choose(definition_, composite, request.related(),
               *reply.mutable_needs())
            .value_or(std::nullopt);
    if (chosen) {
      reply.mutable_account()->set_namespace_(chosen->account.ns);
      reply.mutable_account()->set_name(chosen->account.name);
    }
    return reply;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value composite,
                          json::Parse(request.parent()));
    Draft draft;
    v1::ReconcileResponse& reply = draft.reply;
    if (const std::string_view why = Unsupported(composite); !why.empty()) {
      Stall(composite, "Unsupported", why, reply);
      return reply;
    }
    const auto chosen = Choose(definition_, composite, request.related(),
                               *reply.mutable_needs());
    if (!chosen.ok())
      Stall(composite, "NoComposition", chosen.status().message(), reply);
    if (!chosen.ok() || !chosen->has_value()) return reply;
    const Composition& composition = chosen->value();
    if (const std::string_view asked = AskedFor(definition_, composite);
        !asked.empty() && asked != composition.name) {
      Stall(composite, "Unsupported",
            absl::StrCat("it cannot leave the Composition ", composition.name,
                         ", whose pipeline must clean up after it"),
            reply);
      return reply;
    }
    if (!IsDelegate(request.delegate(), composition)) return Again(reply);

    const bool cleans =
        std::ranges::any_of(composition.steps, &Step::finalizes);
    json::Value notes;
    json::Ensure(notes, {"metadata", "annotations"}) = {
        {kCompositionAnnotation, composition.name},
        {kCleanupAnnotation, cleans ? json::Value("true") : json::Value()}};
    engine::AddPatch(*reply.mutable_patches(), composite, notes);
    // Such a step may have effects, so the finalizer is stored before its call.
    if (cleans && !request.dry_run() &&
        (NoteOn(composite, kCleanupAnnotation).empty() ||
         !engine::Parent(composite).HasFinalizer(
             definition_.CompositeSpec().Finalizer())))
      return Again(reply);

    ABSL_ASSIGN_OR_RETURN(const Scene scene,
                          Observe(request, composite, composition, stop));
    for (const Step& step : composition.steps) {
      const absl::StatusOr<bool> done =
          (step.is_function ? RunFunction : RunReconciler)(callees_, step,
                                                           scene, draft);
      if (!done.ok())
        return InStep(step, {done.status().code(),
                             draft.Redacted(done.status().message())});
      if (!*done) return reply;
      if (const auto fatal = draft.fatal)
        return GiveUp(step, *fatal, scene, std::move(draft));
    }
    return Conclude(definition_, composition, scene, std::move(draft));
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value composite,
                          json::Parse(request.parent()));
    v1::FinalizeResponse reply;
    reply.set_done(NoteOn(composite, kCleanupAnnotation).empty());
    if (reply.done()) return reply;
    const auto chosen = Choose(definition_, composite, request.related(),
                               *reply.mutable_needs());
    if (!chosen.ok() || !chosen->has_value() ||
        !IsDelegate(request.delegate(), chosen->value())) {
      reply.set_message(absl::StrCat(
          "its pipeline must clean up, but ",
          chosen.ok() ? "the Composition's account cannot read what it composed"
                      : chosen.status().message(),
          ". Put that right, or `trimtab release` it"));
      return reply;
    }
    const Composition& composition = chosen->value();

    ABSL_ASSIGN_OR_RETURN(const Scene scene,
                          Observe(request, composite, composition, stop));
    // Later steps build on earlier ones.
    for (auto step = composition.steps.rbegin();
         step != composition.steps.rend(); ++step) {
      if (!step->finalizes) continue;
      const auto answer =
          FinalizeStep(callees_, *step, scene, *reply.mutable_needs());
      if (!answer.ok()) return InStep(*step, answer.status());
      if (!answer->has_value()) return reply;
      const v1::FinalizeResponse& own = answer->value();
      reply.mutable_patches()->MergeFrom(own.patches());
      if (own.done()) continue;
      reply.set_message(own.message());
      reply.set_requeue_after_seconds(own.requeue_after_seconds());
      reply.set_pending(own.pending());
      return reply;
    }
    reply.set_done(true);
    return reply;
  }

 private:
  // The Composition may change between the two calls of a pass.
  static bool IsDelegate(const v1::Account& account,
                         const Composition& composition) {
    return composition.account ==
           kube::ServiceAccount{account.namespace_(), account.name()};
  }

  static v1::ReconcileResponse Again(v1::ReconcileResponse reply) {
    reply.set_pending(true);
    engine::RequeueAfter(reply, absl::Milliseconds(100));
    return reply;
  }

  template <typename Request>
  static absl::StatusOr<Scene> Observe(const Request& request,
                                       const json::Value& composite,
                                       const Composition& composition,

                                       const std::stop_token& stop) {
    Scene scene{.controller = request.controller(),
                .composite = composite,
                .answers = request.related(),
                .dry_run = request.dry_run(),
                .stop = stop};
    // Steps copy these to what they compose, where ours would mislead.
    for (const char* map : {"labels", "annotations"}) {
      json::Ensure(scene.composite, {"metadata", map}) = json::Object();
      CopyKeys(composite, map, IsOurs, scene.composite);
    }
    json::Ensure(scene.composite, {"spec", "compositionRef", "name"}) =
        composition.name;
    json::Value& root =
        json::Ensure(scene.composite, {"metadata", "labels", kCompositeLabel});
    if (root.is_null()) root = json::At(composite, {"metadata", "name"});

    const engine::ObjectId place = ConnectionSecretOf(composite, composition);
    json::Ensure(scene.composite, {"spec", "writeConnectionSecretToRef"}) = {
        {"namespace", place.ns}, {"name", place.name}};
    for (const std::string& text : request.children()) {
      ABSL_ASSIGN_OR_RETURN(json::Value child, json::Parse(text));
      const std::string name(NoteOn(child, kResourceNameAnnotation));
      const engine::ObjectId id = engine::ObjectId::Of(child);
      // One elsewhere counts while it is being moved, but not one that a tenant
      // could have relabelled.
      if (id == place || (name.empty() && scene.published.empty() &&
                          id.ns != ClaimNamespace(composite)))
        scene.published = engine::SecretData(child);
      if (name.empty()) continue;
      json::Value& slot = scene.composed[name];
      if (slot.is_null() || Rank(composite, child) > Rank(composite, slot))
        slot = std::move(child);
    }

    return scene;
  }

  const Definition definition_;
  const Callees callees_;
};

}  // namespace

std::unique_ptr<engine::Reconciler> MakeComposer(Definition definition,
                                                 Callees callees) {
  return std::make_unique<Composer>(std::move(definition), std::move(callees));
}

}  // namespace trimtab::claims
