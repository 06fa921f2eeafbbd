#include "libs/claims/outcome.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/metadata.h"
#include "libs/engine/problem.h"
#include "libs/engine/replies.h"

namespace trimtab::claims {
namespace {

using engine::ObjectId;

constexpr int kMaxEvents = 16;

// The name that an object gets from being `part` of a composite.
std::string NameFor(const ObjectId& composite, std::string_view stem,
                    std::string_view part) {
  return DerivedName(stem.empty() ? composite.name : stem,
                     absl::StrCat(composite.group, "/", composite.kind, "/",
                                  composite.name, "/", part));
}

void Place(const Scene& scene, const std::string& name,
           Draft::Resource& resource) {
  json::Value& object = resource.object;
  ObjectId id = ObjectId::Of(object);
  // What exists stays where it is, even if a claim has come since.
  if (const auto live = scene.composed.find(name);
      live != scene.composed.end()) {
    const ObjectId was = ObjectId::Of(live->second);
    if (was.group == id.group && was.kind == id.kind) {
      if (id.name.empty() || resource.stays_put) id.name = was.name;
      if (id.ns.empty() || resource.stays_put) id.ns = was.ns;
    }
  }
  if (id.name.empty()) {
    id.name = NameFor(ObjectId::Of(scene.composite),
                      json::StringAt(object, {"metadata", "generateName"}),
                      "resource/" + name);
  }
  const std::string_view home = ClaimNamespace(scene.composite);
  if (id.ns.empty()) id.ns = home;
  for (v1::Reference& other : *resource.policy.mutable_after()) {
    if (other.namespace_().empty()) other.set_namespace_(home);
  }

  json::Value& metadata = json::Ensure(object, {"metadata"});
  json::Erase(metadata, {"generateName"});
  json::Ensure(metadata, {"name"}) = id.name;
  if (!id.ns.empty()) json::Ensure(metadata, {"namespace"}) = id.ns;
  json::Ensure(metadata, {"annotations", kResourceNameAnnotation}) = name;
  for (const char* key :
       {kCompositeLabel, kClaimNameLabel, kClaimNamespaceLabel}) {
    const json::Value& value =
        json::At(scene.composite, {"metadata", "labels", key});
    if (value.is_string()) json::Ensure(metadata, {"labels", key}) = value;
  }
}

// Returns whether the composite has a connection Secret after this pass.
bool Publish(const Definition& definition, const ObjectId& place,
             const Details& published, Draft& draft) {
  json::Value secret = {{"apiVersion", "v1"},
                        {"kind", "Secret"},
                        {"type", "connection.crossplane.io/v1alpha1"}};
  json::Ensure(secret, {"metadata"}) = {{"namespace", place.ns},
                                        {"name", place.name}};
  json::Ensure(secret, {"metadata", "labels", kConnectionLabel}) = "true";
  // Steps often have no details for a moment, and workloads mount the copy.
  for (const auto& [key, value] :
       draft.details.empty() ? published : draft.details) {
    if (definition.connection_keys.empty() ||
        definition.connection_keys.contains(key))
      json::Ensure(secret, {"data", key}) = absl::Base64Escape(value);
  }
  if (json::At(secret, {"data"}).is_null()) return false;
  // A function may keep a password nowhere else.
  engine::AddChild(draft.reply, secret).set_irreplaceable(true);
  return true;
}

void AddReady(Draft& draft) {
  std::vector<std::string> unready;
  for (const auto& [name, resource] : draft.resources) {
    if (resource.ready != true) unready.push_back(name);
  }
  const bool ready = draft.composite.ready.value_or(
      unready.empty() && (draft.complete || !draft.resources.empty()));
  std::string why = draft.unready_because;
  if (why.empty()) {
    why = unready.empty() ? "The pipeline says that it is not ready."
                          : "Not ready: " + engine::Summarize(unready);
  }
  engine::AddCondition(draft.reply, "Ready", ready,
                       ready ? "Available" : "Creating",
                       ready ? "It can be used." : why);
}

void FinishReports(Draft& draft) {
  for (const auto& [type, condition] : draft.conditions)
    *draft.reply.add_conditions() = condition;
  while (draft.reply.events_size() > kMaxEvents)
    draft.reply.mutable_events()->RemoveLast();
}

json::Value StatusOf(const Composition& composition, const Scene& scene,
                     const Draft& draft) {
  const json::Value& wanted = json::At(draft.composite.object, {"status"});
  // To a reconciler that does not give the complete set, silence is no change.
  json::Value status =
      json::ObjectAt(wanted.is_null() && !draft.complete
                         ? json::At(scene.composite, {"status"})
                         : wanted,
                     {});
  json::Erase(status, {"connectionDetails"});
  json::Ensure(status, {"compositionRef"}) =
      json::Object{{"name", composition.name}};
  json::Ensure(status, {"claimConditionTypes"}) =
      json::Array(draft.claim_conditions.begin(), draft.claim_conditions.end());
  json::Array& references =
      json::Ensure(status, {"resourceRefs"}).emplace_array();
  for (const auto& [name, object] : scene.composed) {
    references.push_back(Reference(object));
  }
  return status;
}

}  // namespace

std::string_view ClaimNamespace(const json::Value& composite) {
  return json::StringAt(composite,
                        {"metadata", "labels", kClaimNamespaceLabel});
}

ObjectId ConnectionSecretOf(const json::Value& composite,
                            const Composition& composition) {
  const engine::Kind secret{"v1", "Secret"};
  const json::Value& named =
      json::At(composite, {"spec", "writeConnectionSecretToRef"});
  if (named.is_object()) {
    return {secret, json::StringAt(named, {"namespace"}),
            json::StringAt(named, {"name"})};
  }
  return {secret, composition.secret_namespace,
          NameFor(ObjectId::Of(composite), "", "connection")};
}

v1::ReconcileResponse Conclude(const Definition& definition,
                               const Composition& composition,
                               const Scene& scene, Draft draft) {
  v1::ReconcileResponse& reply = draft.reply;
  for (auto& [name, resource] : draft.resources) {
    Place(scene, name, resource);
    (*reply.add_children() = resource.policy)
        .set_object(json::Serialize(resource.object));
  }
  json::Value status = StatusOf(composition, scene, draft);
  const ObjectId place = ConnectionSecretOf(scene.composite, composition);
  if (Publish(definition, place, scene.published, draft)) {
    json::Ensure(status, {"connectionDetails", "secretRef"}) = {
        {"namespace", place.ns}, {"name", place.name}};
  }
  reply.set_status(json::Serialize(status));
  AddReady(draft);
  FinishReports(draft);
  reply.set_reads_status(
      !json::IsEmpty(json::At(draft.composite.object, {"status"})));
  reply.set_complete(draft.complete);
  reply.set_provisional(true);
  return std::move(reply);
}

v1::ReconcileResponse GiveUp(const Step& step, const fn::Result& fatal,
                             const Scene& scene, Draft draft) {
  v1::ReconcileResponse& reply = draft.reply;
  Stall(scene.composite,
        fatal.target() == fn::TARGET_COMPOSITE_AND_CLAIM ? "Refused"
                                                         : "FunctionFailed",
        draft.Redacted(
            absl::StrCat("the step ", step.name, ": ", fatal.message())),
        reply);
  json::Value status = json::ObjectAt(scene.composite, {"status"});
  json::Ensure(status, {"claimConditionTypes"}) =
      json::Array(draft.claim_conditions.begin(), draft.claim_conditions.end());
  reply.set_status(json::Serialize(status));
  FinishReports(draft);
  engine::RequeueAfter(reply, absl::Seconds(30));
  return std::move(reply);
}

}  // namespace trimtab::claims
