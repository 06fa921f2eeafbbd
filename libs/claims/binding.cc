#include "libs/claims/binding.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/metadata.h"
#include "libs/engine/plan.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"

namespace trimtab::claims {
namespace {

using engine::Kind;
using engine::ObjectId;

// On a composite: the UID of its claim, which tells of a successor.
constexpr char kClaimUidAnnotation[] = "trimtab.io/claim-uid";

// A composite's other failures are the platform's, and may tell of other
// tenants.
constexpr std::string_view kTenantsReasons[] = {"InvalidSpec", "NoComposition",
                                                "Refused", "Unsupported"};

std::string_view NameOf(const json::Value& object) {
  return json::StringAt(object, {"metadata", "name"});
}

std::string OwnName(const Definition& definition, const ObjectId& claim) {
  return DerivedName(claim.name, absl::StrCat(claim.ns, "/", claim.name),
                     definition.max_name_length);
}

class Binder {
 public:
  Binder(const Definition& definition, const v1::ReconcileRequest& request,
         json::Value claim)
      : definition_(definition), request_(request), claim_(std::move(claim)) {}

  absl::StatusOr<v1::ReconcileResponse> Run() && {
    for (const std::string& text : request_.children()) {
      ABSL_ASSIGN_OR_RETURN(json::Value child, json::Parse(text));
      if (!json::StringAt(child, {"metadata", "namespace"}).empty()) continue;
      if (!bound_.is_null()) {
        return Stalled(
            "AmbiguousBinding",
            absl::StrCat("both ", NameOf(bound_), " and ", NameOf(child),
                         " are labelled as its composite"));
      }
      bound_ = std::move(child);
    }
    const json::Value& named = Spec({"resourceRef"});
    const std::string_view wanted = json::StringAt(named, {"name"});
    if (named.is_object() &&
        IdIn(named) != ObjectId(definition_.composite, "", wanted)) {
      return Stalled("InvalidSpec", "spec.resourceRef must name a " +
                                        definition_.composite.kind);
    }
    if (!bound_.is_null() && !wanted.empty() && wanted != NameOf(bound_)) {
      return Stalled("AlreadyBound",
                     absl::StrCat("it is bound to ", NameOf(bound_),
                                  " for good: put spec.resourceRef back"));
    }
    if (engine::IsDeleting(bound_)) {
      reply_ = engine::NotReady("Waiting", engine::DescribeDeletion(bound_));
      reply_.set_status("{}");
      return reply_;
    }
    if (bound_.is_null() && !MayCreate(wanted)) return std::move(reply_);

    engine::AddChild(reply_, CompositeFor(definition_, claim_.object(), bound_))
        .set_irreplaceable(true);
    reply_.set_complete(true);
    reply_.set_provisional(true);
    const bool copied = CopySecret();
    // The composite's status is about to come, and wakes the claim.
    const bool heard = json::IntAt(engine::ConditionOf(bound_, kSynced),
                                   {"observedGeneration"}, -1) ==
                       json::IntAt(bound_, {"metadata", "generation"});
    reply_.set_pending(!heard || !copied);
    if (!bound_.is_null()) MirrorComposite();
    return std::move(reply_);
  }

 private:
  const json::Value& Spec(json::Path path) const {
    return json::At(json::At(claim_.object(), {"spec"}), path);
  }

  v1::ReconcileResponse Stalled(std::string_view reason,
                                std::string_view message) {
    Stall(claim_.object(), reason, message, reply_);
    return reply_;
  }

  // Otherwise the reply is made: it binds an existing composite, or says why it
  // cannot.
  bool MayCreate(std::string_view wanted) {
    const std::string own = OwnName(definition_, claim_.id());
    std::string_view name = wanted;
    if (name.empty())
      name = json::StringAt(claim_.object(), {"status", "resourceRef", "name"});
    if (name.empty()) name = own;
    // The usual claim is spared a look, unless its name has proved taken.
    if (name == own &&
        json::StringAt(engine::ConditionOf(claim_.object(), kSynced),
                       {"reason"}) !=
            engine::NameOf(engine::Reason::kChildConflict))
      return true;

    const v1::Related* answer =
        engine::Require(request_, reply_, definition_.composite, name);
    if (answer == nullptr) return false;
    const json::Value found = engine::FirstOf(*answer);
    if (IdIn(json::At(found, {"spec", "claimRef"})) == claim_.id() &&
        engine::ControllerOf(found).is_null()) {
      engine::AddPatch(
          *reply_.mutable_patches(), found,
          json::Object{
              {"metadata", engine::MarksOf(definition_.ClaimSpec(), claim_,
                                           ObjectId::Of(found), false)}});
      reply_.set_pending(true);
      return false;
    }
    if (wanted.empty() || wanted == own) return true;
    // The same words whether or not it exists: that is not the tenant's to
    // know.
    Stalled("NotOffered",
            absl::StrCat("no ", definition_.composite.kind, " ", wanted,
                         " is offered to this claim. Remove spec.resourceRef "
                         "to get a new one, or have an administrator set that "
                         "one's spec.claimRef to ",
                         json::Serialize(Reference(claim_.object()))));
    return false;
  }

  // Returns false while the composite has published what cannot be seen yet.
  bool CopySecret() {
    const std::string_view name =
        json::StringAt(Spec({"writeConnectionSecretToRef"}), {"name"});
    if (name.empty()) return true;
    json::Value copy = {{"apiVersion", "v1"}, {"kind", "Secret"}};
    json::Ensure(copy, {"metadata", "name"}) = name;

    const ObjectId place =
        IdIn(json::At(bound_, {"status", "connectionDetails", "secretRef"}));
    const v1::Related* answer =
        place.name.empty()
            ? nullptr
            : engine::Require(
                  request_.related(), *reply_.mutable_needs(),
                  engine::MakeNeed(Kind::Of(copy), place.ns, place.name));
    const json::Value source =
        answer == nullptr ? json::Value() : engine::FirstOf(*answer);
    // Anyone who can write in that namespace could have made a namesake.
    if (source.is_null() || !engine::Parent(bound_).Owns(source)) {
      engine::AddChild(reply_, copy).set_update(v1::Child::UPDATE_KEEP);
      return place.name.empty() || !engine::Holds(bound_, kSynced);
    }
    for (const char* field : {"type", "data"})
      json::Ensure(copy, {field}) = json::At(source, {field});
    engine::AddChild(reply_, copy);
    return true;
  }

  void MirrorComposite() {
    json::Value status = json::ObjectAt(bound_, {"status"});
    for (const char* field : {"claimConditionTypes", "conditions",
                              "connectionDetails", "resourceRefs"})
      json::Erase(status, {field});
    json::Ensure(status, {"resourceRef"}) = Reference(bound_);
    reply_.set_status(json::Serialize(status));

    json::Value synced = engine::ConditionOf(bound_, kSynced);
    const bool failing = synced.is_object() && !engine::Holds(bound_, kSynced);
    if (failing) {
      if (!absl::c_linear_search(kTenantsReasons,
                                 json::StringAt(synced, {"reason"}))) {
        json::Ensure(synced, {"message"}) =
            absl::StrCat(ObjectId::Of(bound_).ToString(),
                         " says why, to those who may read it.");
      }
      engine::CopyCondition(reply_, synced);
    }
    const bool ready = engine::Holds(bound_, "Ready");
    if (failing && !ready) {
      json::Ensure(synced, {"type"}) = "Ready";
      engine::CopyCondition(reply_, synced);
    } else {
      engine::AddCondition(
          reply_, "Ready", ready, ready ? "Available" : "Waiting",
          json::StringAt(engine::ConditionOf(bound_, "Ready"), {"message"}));
    }
    for (const std::string& type :
         json::StringsAt(bound_, {"status", "claimConditionTypes"})) {
      const json::Value& condition = engine::ConditionOf(bound_, type);
      if (condition.is_object()) engine::CopyCondition(reply_, condition);
    }

    const json::Value& notes = json::At(bound_, {"metadata", "annotations"});
    if (json::StringAt(notes, {kClaimUidAnnotation}) != claim_.uid()) {
      const bool again = json::At(notes, {kClaimUidAnnotation}).is_string();
      v1::Event& event = *reply_.add_events();
      event.set_reason(again ? "Rebound" : "Bound");
      event.set_message(absl::StrCat(
          "Bound to the existing ", ObjectId::Of(bound_).ToString(),
          again ? ", which an earlier claim of this name left." : "."));
    }
    if (const json::Value& name = json::At(notes, {kExternalNameAnnotation});
        name.is_string()) {
      engine::Annotate(*reply_.mutable_patches(), claim_.object(),
                       kExternalNameAnnotation, name);
    }
  }

  const Definition& definition_;
  const v1::ReconcileRequest& request_;
  const engine::Parent claim_;
  json::Value bound_;
  v1::ReconcileResponse reply_;
};

}  // namespace

json::Value CompositeFor(const Definition& definition, const json::Value& claim,
                         const json::Value& bound) {
  const ObjectId id = ObjectId::Of(claim);
  json::Value composite = definition.composite.ToJson();
  json::Ensure(composite, {"metadata", "name"}) =
      bound.is_null() ? OwnName(definition, id) : std::string(NameOf(bound));
  for (const char* map : {"labels", "annotations"})
    CopyKeys(claim, map, StaysOnTheClaim, composite);
  json::Value& metadata = json::Ensure(composite, {"metadata"});
  json::Ensure(metadata, {"labels", kClaimNameLabel}) = id.name;
  json::Ensure(metadata, {"labels", kClaimNamespaceLabel}) = id.ns;
  json::Ensure(metadata, {"annotations", kClaimUidAnnotation}) =
      json::StringAt(claim, {"metadata", "uid"});
  // A new name would turn the composite to another outside resource.
  if (const json::Value& name =
          json::At(bound, {"metadata", "annotations", kExternalNameAnnotation});
      name.is_string())
    json::Ensure(metadata, {"annotations", kExternalNameAnnotation}) = name;

  json::Object spec = json::ObjectAt(claim, {"spec"});
  // A schema that keeps unknown fields lets a tenant write the composite's too.
  for (const char* field : {"compositeDeletePolicy", "resourceRef",
                            "resourceRefs", "writeConnectionSecretToRef"})
    spec.erase(field);
  spec["claimRef"] = Reference(claim);
  json::Ensure(composite, {"spec"}) = std::move(spec);
  return composite;
}

absl::StatusOr<v1::ReconcileResponse> Bind(
    const Definition& definition, const v1::ReconcileRequest& request) {
  ABSL_ASSIGN_OR_RETURN(json::Value claim, json::Parse(request.parent()));
  return Binder(definition, request, std::move(claim)).Run();
}

}  // namespace trimtab::claims
