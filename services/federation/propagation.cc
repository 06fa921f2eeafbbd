#include "services/federation/propagation.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/cluster/membership.h"
#include "libs/engine/manifest.h"
#include "libs/json/patch.h"
#include "libs/pki/digest.h"

namespace trimtab::federation {
namespace {

using engine::ObjectId;

constexpr size_t kMaxRenderedBytes = size_t{3} << 20;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Whether the `target` of an override or of retained fields names the object.
bool Targets(const json::Value& rule, const ObjectId& id) {
  const auto fits = [&](std::string_view field, const std::string& value) {
    const std::string_view wanted = json::StringAt(rule, {"target", field});
    return wanted.empty() || wanted == value;
  };
  return fits("kind", id.kind) && fits("namespace", id.ns) &&
         fits("name", id.name);
}

// Whether one pointer is the other, or leads into it.
bool Overlap(std::string_view left, std::string_view right) {
  const std::string one = absl::StrCat(left, "/");
  const std::string other = absl::StrCat(right, "/");
  return one.starts_with(other) || other.starts_with(one);
}

// An index means nothing on a member whose list has grown.
bool RunsThroughList(const json::Value& object, std::string_view pointer) {
  for (size_t end = pointer.find('/', 1); end != pointer.npos;
       end = pointer.find('/', end + 1)) {
    const json::Value* step = json::Resolve(object, pointer.substr(0, end));
    if (step != nullptr && step->is_array()) return true;
  }
  return false;
}

// So that what `kubectl get -o yaml` prints can be propagated as it is. A
// member's garbage collector would delete a copy that names owners on the hub.
void DropWhatIsLocal(json::Value& object) {
  engine::DropServerMetadata(object);
  json::Erase(object, {"status"});
  json::Erase(object, {"metadata", "ownerReferences"});
  json::Erase(object, {"metadata", "annotations",
                       "kubectl.kubernetes.io/last-applied-configuration"});
  if (json::IsEmpty(json::At(object, {"metadata", "annotations"})))
    json::Erase(object, {"metadata", "annotations"});
  for (const char* label :
       {kPropagationLabel, kClusterPropagationLabel, kContentLabel})
    json::Erase(object, {"metadata", "labels", label});
}

}  // namespace

Owner Owner::Of(const json::Value& copy) {
  return Of(json::StringAt(copy, {"metadata", "namespace"}),
            engine::LabelsOf(copy));
}

Owner Owner::Of(std::string_view ns, std::string_view labels) {
  const auto label = [&](std::string_view key) {
    return std::string(kube::LabelValue(labels, key).value_or(""));
  };
  if (std::string name = label(kPropagationLabel); !name.empty() && !ns.empty())
    return {label(cluster::kHubLabel), std::string(ns), std::move(name)};
  if (std::string name = label(kClusterPropagationLabel); !name.empty())
    return {label(cluster::kHubLabel), "", std::move(name)};
  return {};
}

engine::Kind Owner::kind() const {
  return {engine::kApiVersion,
          ns.empty() ? "ClusterPropagation" : "Propagation"};
}

std::string Owner::key() const { return absl::StrCat(ns, "/", name); }

std::string Owner::ToString() const {
  return ObjectId(kind(), ns, name).ToString();
}

Propagation::Propagation(json::Value object)
    : parent_(std::move(object)), validity_(Read()) {}

absl::Status Propagation::Read() {
  const std::string& home = parent_.id().ns;
  for (json::Value resource : json::ArrayAt(spec(), {"resources"})) {
    if (!home.empty() &&
        json::StringAt(resource, {"metadata", "namespace"}).empty())
      json::Ensure(resource, {"metadata", "namespace"}) = home;
    const ObjectId id = ObjectId::Of(resource);
    if (!kube::IsPathSegment(id.name) ||
        (!id.ns.empty() && !kube::IsDnsLabel(id.ns)))
      return Invalid(id.ToString(), " needs a valid name and namespace");
    if (!home.empty() && id.ns != home)
      return Invalid(
          id.ToString(),
          " is in another namespace, which takes a ClusterPropagation");
    if (!objects_.emplace(id, engine::Kind::Of(resource)).second)
      return Invalid(id.ToString(), " is in spec.resources twice");
    resources_.push_back(std::move(resource));
  }
  for (const char* field : {"overrides", "retainedFields"}) {
    int index = 0;
    for (const json::Value& rule : json::ArrayAt(spec(), {field})) {
      if (absl::c_none_of(objects_, [&](const auto& it) {
            return Targets(rule, it.first);
          }))
        return Invalid("the target of spec.", field, "[", index,
                       "] is not in spec.resources");
      ++index;
    }
  }
  const json::Value& placement = json::At(spec(), {"placement"});
  if (const json::Array* clusters =
          json::At(placement, {"clusters"}).if_array()) {
    named_.emplace();
    for (const json::Value& each : *clusters)
      named_->emplace(json::StringAt(each, {"name"}));
  }
  ABSL_ASSIGN_OR_RETURN(selector_, engine::ReadSelector(json::At(
                                       placement, {"clusterSelector"})));
  return absl::OkStatus();
}

kube::ServiceAccount Propagation::account() const {
  const auto text = [&](json::Path path) {
    return std::string(json::StringAt(spec(), path));
  };
  if (!parent_.id().ns.empty())
    return {parent_.id().ns, text({"serviceAccountName"})};
  return {text({"serviceAccount", "namespace"}),
          text({"serviceAccount", "name"})};
}

std::set<std::string> Propagation::abandoned() const {
  return absl::StrSplit(
      json::StringAt(parent_.object(),
                     {"metadata", "annotations", cluster::kAbandonAnnotation}),
      absl::ByAnyChar(", "), absl::SkipEmpty());
}

bool Propagation::Selects(const Member& member) const {
  return (!named_ || named_->contains(member.name)) &&
         selector_.Matches(member.labels);
}

bool Propagation::HasOverride(std::string_view member) const {
  return absl::c_any_of(
      json::ArrayAt(spec(), {"overrides"}), [&](const json::Value& rule) {
        return json::StringAt(rule, {"clusterName"}) == member;
      });
}

absl::StatusOr<Copy> Propagation::RenderOne(const json::Value& resource,
                                            const Member& member,
                                            size_t& bytes) const {
  Copy copy{.kind = engine::Kind::Of(resource),
            .id = ObjectId::Of(resource),
            .object = resource};
  for (const json::Value& rule : json::ArrayAt(spec(), {"retainedFields"})) {
    if (!Targets(rule, copy.id)) continue;
    for (std::string& path : json::StringsAt(rule, {"paths"})) {
      if (RunsThroughList(resource, path))
        return Invalid("the retained field ", path, " is inside a list");
      copy.retained.push_back(std::move(path));
    }
  }
  json::Array patches;
  for (const json::Value& rule : json::ArrayAt(spec(), {"overrides"})) {
    if (json::StringAt(rule, {"clusterName"}) != member.name ||
        !Targets(rule, copy.id))
      continue;
    for (const json::Value& patch : json::ArrayAt(rule, {"patches"})) {
      patches.push_back(patch);
      if (json::StringAt(patch, {"op"}) == "test") continue;
      std::erase_if(copy.retained, [&](const std::string& path) {
        return Overlap(path, json::StringAt(patch, {"path"}));
      });
    }
  }
  ABSL_RETURN_IF_ERROR(json::ApplyPatch(copy.object, patches));
  if (ObjectId::Of(copy.object) != copy.id ||
      engine::Kind::Of(copy.object) != copy.kind)
    return Invalid(
        "an override may not change the apiVersion, kind, namespace or name");
  DropWhatIsLocal(copy.object);
  ABSL_RETURN_IF_ERROR(engine::EncodeStringData(copy.object));
  json::Value& labels = json::Ensure(copy.object, {"metadata", "labels"});
  json::Ensure(labels, {cluster::kHubLabel}) = member.hub;
  json::Ensure(labels, {parent_.id().ns.empty() ? kClusterPropagationLabel
                                                : kPropagationLabel}) =
      parent_.id().name;
  // Salted, so that equal Secrets cannot be told by their metadata.
  const std::string text = json::SerializeSorted(copy.object);
  bytes += text.size();
  if (bytes > kMaxRenderedBytes)
    return Invalid("with their overrides, the resources are larger than 3 MiB");
  copy.hash = pki::ShortDigest(
      absl::StrCat(copy.id.kind == "Secret" ? parent_.uid() : "", text,
                   absl::StrJoin(copy.retained, " ")));
  json::Ensure(labels, {kContentLabel}) = copy.hash;
  return copy;
}

absl::StatusOr<std::vector<Copy>> Propagation::Render(
    const Member& member) const {
  std::vector<Copy> copies;
  size_t bytes = 0;
  for (const json::Value& resource : resources_) {
    ABSL_ASSIGN_OR_RETURN(
        copies.emplace_back(), RenderOne(resource, member, bytes),
        _.SetPrepend() << ObjectId::Of(resource).ToString() << ": ");
  }
  return copies;
}

}  // namespace trimtab::federation
