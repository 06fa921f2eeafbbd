#include "services/federation/copy_plan.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/cluster/membership.h"
#include "libs/engine/managed_fields.h"
#include "libs/engine/readiness.h"
#include "libs/json/patch.h"
#include "libs/pki/digest.h"

namespace trimtab::federation {
namespace {

using Action = engine::Step::Action;

constexpr char kKubeFedLabel[] = "kubefed.io/managed";

const std::string& Manager() {
  static const std::string manager =
      engine::Spec{.name = kWriterName}.FieldManager();
  return manager;
}

std::string_view Label(const json::Value& object, std::string_view key) {
  return json::StringAt(object, {"metadata", "labels", key});
}

// Why the object may not be written; empty if it may.
std::string Objection(const Owner& owner, bool adopt, const json::Value& live,
                      const Trust& trust) {
  const Owner holder = Owner::Of(live);
  if (holder == owner) return "";
  if (!holder.name.empty() && !holder.hub.empty())
    return absl::StrCat(
        "belongs to the ", holder.ToString(), " of the hub ", holder.hub,
        "; if that has gone, take the trimtab.io labels off the object");
  if (trust.uid == json::StringAt(live, {"metadata", "uid"})) return "";
  for (const json::Value& reference :
       json::ArrayAt(live, {"metadata", "ownerReferences"})) {
    if (json::BoolAt(reference, {"controller"})) {
      return absl::StrCat("belongs to the member's ",
                          json::StringAt(reference, {"kind"}), " ",
                          json::StringAt(reference, {"name"}));
    }
  }
  if (Label(live, kKubeFedLabel) == "false")
    return "has the label kubefed.io/managed=false";
  return adopt
             ? ""
             : "exists and is not a copy of this: delete it, or set spec.adopt";
}

// A generation does not count changes to these.
bool HasOurMetadata(const Copy& copy, const json::Value& live) {
  return absl::c_all_of(
             std::array{"labels", "annotations"},
             [&](const char* field) {
               return absl::c_all_of(
                   json::ObjectAt(copy.object, {"metadata", field}),
                   [&](const auto& each) {
                     return json::At(live, {"metadata", field, each.key()}) ==
                            each.value();
                   });
             }) &&
         json::ArrayAt(copy.object, {"metadata", "finalizers"}).empty();
}

// The copy with the retained fields of `live`. Left out, they would be removed.
json::Value WithRetained(const Copy& copy, const json::Value& live) {
  json::Value object = copy.object;
  for (const std::string& path : copy.retained) {
    const json::Value* value = json::Resolve(live, path);
    json::Value operation = {{"op", value == nullptr ? "remove" : "replace"},
                             {"path", path}};
    if (value != nullptr) json::Ensure(operation, {"value"}) = *value;
    // It fails, and changes nothing, if the resource does not set the field.
    json::ApplyPatch(object, json::Array(1, operation)).IgnoreError();
  }
  return object;
}

}  // namespace

engine::Step PlanCopy(const Owner& owner, bool adopt, const Copy& copy,
                      const json::Value& live, const Trust& trust) {
  if (live.is_null()) return {Action::kCreate};
  if (const std::string why = Objection(owner, adopt, live, trust);
      !why.empty())
    return {.action = Action::kConflict,
            .note = absl::StrCat(copy.id.ToString(), " ", why)};
  if (engine::IsDeleting(live))
    return {.action = Action::kWait, .note = engine::DescribeDeletion(live)};
  const bool current = Label(live, kContentLabel) == copy.hash;
  if (current && trust.recorded && HasOurMetadata(copy, live)) return {};

  // Whoever made an adopted copy shares our fields, and would keep them when we
  // drop them.
  json::Value mend;
  if (auto entries = engine::Unshare(live, Manager()))
    json::Ensure(mend, {"metadata", "managedFields"}) = *std::move(entries);
  if (current && Label(live, kKubeFedLabel) == "true" &&
      Label(copy.object, kKubeFedLabel).empty())
    json::Ensure(mend, {"metadata", "labels", kKubeFedLabel}) = nullptr;
  if (!mend.is_null()) return {Action::kMend, std::move(mend)};
  if (trust.just_applied ||
      (current &&
       engine::StillOwns(WithRetained(copy, nullptr), live, Manager())))
    return {};
  return {Action::kUpdate, WithRetained(copy, live)};
}

bool IsFoundation(const engine::ObjectId& id) {
  return (id.group.empty() && id.kind == "Namespace") ||
         id.group == "apiextensions.k8s.io";
}

bool Carries(const engine::ObjectId& foundation,
             const engine::ObjectId& other) {
  if (!IsFoundation(foundation)) return false;
  // A CRD is named PLURAL.GROUP, and the plural of a kind is not known here.
  return foundation.group.empty()
             ? foundation.name == other.ns
             : foundation.name.substr(foundation.name.find('.') + 1) ==
                   other.group;
}

json::Value ReleasePatch() {
  json::Value patch;
  for (const char* label : {cluster::kHubLabel, kPropagationLabel,
                            kClusterPropagationLabel, kContentLabel})
    json::Ensure(patch, {"metadata", "labels", label}) = nullptr;
  return patch;
}

std::string WhyNotReady(const json::Value& live, bool has_status) {
  const std::string_view type = json::StringAt(
      live, {"metadata", "annotations", kReadyConditionAnnotation});
  const int64_t generation = json::IntAt(live, {"metadata", "generation"});
  if (type.empty() ? engine::IsReady(live, has_status)
                   : type == "none" ||
                         (engine::Holds(live, type) &&
                          json::IntAt(live, {"status", "observedGeneration"},
                                      generation) >= generation)) {
    return "";
  }
  const engine::ObjectId id = engine::ObjectId::Of(live);
  const bool may_never_tell = type.empty() &&
                              absl::StrContains(id.group, '.') &&
                              engine::ConditionOf(live, "Ready").is_null();
  return absl::StrCat(id.ToString(), " is applied, but ",
                      may_never_tell
                          ? absl::StrCat("has no Ready condition; if its kind "
                                         "never has one, annotate it with ",
                                         kReadyConditionAnnotation)
                          : "not ready");
}

v1::ClusterVersion VersionOf(const std::string& member,
                             std::span<const json::Value> live) {
  v1::ClusterVersion entry;
  entry.set_cluster_name(member);
  for (const json::Value& object : live) {
    const int64_t generation = json::IntAt(object, {"metadata", "generation"});
    *entry.mutable_version() +=
        generation != 0
            ? absl::StrCat("gen:", generation)
            : absl::StrCat("rv:", json::StringAt(
                                      object, {"metadata", "resourceVersion"}));
    *entry.mutable_uid() += json::StringAt(object, {"metadata", "uid"});
    *entry.mutable_hash() += Label(object, kContentLabel);
  }
  if (live.size() == 1) return entry;
  for (std::string* field :
       {entry.mutable_version(), entry.mutable_uid(), entry.mutable_hash()})
    *field = "all:" + pki::ShortDigest(*field);
  return entry;
}

}  // namespace trimtab::federation
