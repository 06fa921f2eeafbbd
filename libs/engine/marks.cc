#include "libs/engine/marks.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/managed_fields.h"
#include "libs/pki/digest.h"

namespace trimtab::engine {
namespace {

std::string ChildAnnotation(const Parent& parent, const ObjectId& child) {
  return absl::StrCat(
      child.kind, "/",
      kube::QualifiedName(child.ns == parent.home() ? "" : child.ns,
                          child.name));
}

std::set<ObjectId> ReadIds(const Parent& parent, const json::Array& list) {
  std::set<ObjectId> ids;
  for (const json::Value& child : list) {
    ObjectId id;
    id.group = json::StringAt(child, {"group"});
    id.kind = json::StringAt(child, {"kind"});
    id.name = json::StringAt(child, {"name"});
    id.ns = json::At(child, {"namespace"}).is_string()
                ? json::StringAt(child, {"namespace"})
                : parent.home();
    ids.insert(std::move(id));
  }
  return ids;
}

json::Array WriteIds(const Parent& parent, const std::set<ObjectId>& ids) {
  json::Array list;
  for (const ObjectId& id : ids) {
    json::Object child = {
        {"group", id.group}, {"kind", id.kind}, {"name", id.name}};
    // The parent's own is left out, since a restore may choose another.
    if (id.ns != parent.home()) child["namespace"] = id.ns;
    list.push_back(std::move(child));
  }
  return list;
}

}  // namespace

std::string ParentLabel(std::string_view name) {
  if (kube::IsLabelValue(name)) return std::string(name);
  return "sha256_" + pki::ShortDigest(name);
}

std::string_view Parent::uid() const {
  return json::StringAt(object_, {"metadata", "uid"});
}

int64_t Parent::generation() const {
  return json::IntAt(object_, {"metadata", "generation"});
}

bool Parent::deleting() const { return IsDeleting(object_); }

bool Parent::paused() const {
  return json::StringAt(
             object_, {"metadata", "annotations", kPausedAnnotation}) == "true";
}

bool Parent::HasFinalizer(std::string_view finalizer) const {
  return absl::c_linear_search(
      json::ArrayAt(object_, {"metadata", "finalizers"}),
      json::Value(finalizer));
}

std::string_view Parent::home() const {
  return id_.group.empty() && id_.kind == "Namespace" ? id_.name : id_.ns;
}

bool Parent::CanOwn(std::string_view ns) const {
  return owner_references_ && (id_.ns.empty() || id_.ns == ns);
}

json::Value Parent::OwnerReference() const {
  return {{"apiVersion", json::At(object_, {"apiVersion"})},
          {"kind", id_.kind},
          {"name", id_.name},
          {"uid", uid()},
          {"controller", true},
          {"blockOwnerDeletion", true}};
}

bool Parent::Owns(const json::Value& child) const {
  return absl::c_any_of(json::ArrayAt(child, {"metadata", "ownerReferences"}),
                        [&](const json::Value& reference) {
                          return json::StringAt(reference, {"uid"}) == uid();
                        });
}

bool Parent::IsNamedBy(const json::Value& reference) const {
  return ObjectId(Kind::Of(reference), id_.ns,
                  json::StringAt(reference, {"name"})) == id_;
}

json::Value MarksOf(const Spec& spec, const Parent& parent,
                    const ObjectId& child, bool retain) {
  const std::string& ns = parent.id().ns;
  return {
      {"labels",
       {{kControllerLabel, spec.name},
        {kParentLabel, ParentLabel(parent.id().name)},
        {kParentNamespaceLabel,
         ns == child.ns ? json::Value() : json::Value(ns)}}},
      {"annotations",
       {{kChildAnnotation, ChildAnnotation(parent, child)},
        {kRetainAnnotation, retain ? json::Value("true") : json::Value()}}}};
}

std::string ChildSelector(const Spec& spec, const Parent& parent) {
  return absl::StrCat(kControllerLabel, "=", spec.name, ",", kParentLabel, "=",
                      ParentLabel(parent.id().name));
}

Ownership OwnershipOf(const Spec& spec, const Parent& parent,
                      const json::Value& object) {
  const ObjectId id = ObjectId::Of(object);
  const json::Value& metadata = json::At(object, {"metadata"});
  const json::Value& owner = ControllerOf(object);
  const bool referenced = owner.is_object();
  if (referenced && !(parent.CanOwn(id.ns) && parent.IsNamedBy(owner))) {
    return {Owner::kSomeoneElse,
            absl::StrCat(json::StringAt(owner, {"kind"}), " ",
                         json::StringAt(owner, {"name"}))};
  }

  if (spec.other_owner) {
    if (std::string who = spec.other_owner(parent.id(), object); !who.empty())
      return {Owner::kSomeoneElse, std::move(who)};
  }

  // Labels travel: to a copy made by hand, or from a Service to its Endpoints.
  const bool applied =
      AppliedFields(object, spec.FieldManager(), "") != nullptr;
  const std::string_view self =
      json::StringAt(metadata, {"annotations", kChildAnnotation});
  if (self.empty() ? !applied : self != ChildAnnotation(parent, id))
    return {Owner::kNobody};

  const json::Value& labels = json::At(metadata, {"labels"});
  const std::string_view controller =
      json::StringAt(labels, {kControllerLabel});
  const std::string_view name = json::StringAt(labels, {kParentLabel});
  const std::string_view ns =
      json::At(labels, {kParentNamespaceLabel}).is_string()
          ? json::StringAt(labels, {kParentNamespaceLabel})
          : id.ns;
  if (!controller.empty() && controller != spec.name) {
    return {Owner::kSomeoneElse, absl::StrCat("the controller ", controller)};
  }
  const bool labelled =
      name == ParentLabel(parent.id().name) && ns == parent.id().ns;
  if ((referenced || labelled) && (applied || !controller.empty()))
    return {Owner::kUs};
  if (name.empty() || labelled) return {Owner::kNobody};
  return {Owner::kSomeoneElse,
          absl::StrCat(parent.id().kind, " ", kube::QualifiedName(ns, name))};
}

bool IsChild(const Spec& spec, const Parent& parent,
             const json::Value& object) {
  const std::string_view ns = json::StringAt(object, {"metadata", "namespace"});
  return (ns.empty() ? parent.id().ns.empty() || spec.allow_cluster_scoped
                     : spec.Reaches(parent.home(), ns)) &&
         OwnershipOf(spec, parent, object).owner == Owner::kUs;
}

const json::Value& ControllerOf(const json::Value& object) {
  for (const json::Value& reference :
       json::ArrayAt(object, {"metadata", "ownerReferences"})) {
    if (json::BoolAt(reference, {"controller"})) return reference;
  }
  static const json::Value none;
  return none;
}

bool IsRetained(const json::Value& child) {
  return json::StringAt(
             child, {"metadata", "annotations", kRetainAnnotation}) == "true";
}

bool IsProtected(const json::Value& child) {
  return absl::c_linear_search(json::ArrayAt(child, {"metadata", "finalizers"}),
                               json::Value(kube::kProtectionFinalizer));
}

json::Value Unprotect(const json::Value& child) {
  json::Array others;
  for (const json::Value& each :
       json::ArrayAt(child, {"metadata", "finalizers"})) {
    if (each != kube::kProtectionFinalizer) others.push_back(each);
  }
  json::Value patch;
  json::Ensure(patch, {"metadata", "finalizers"}) = std::move(others);
  return patch;
}

bool IsDeleting(const json::Value& object) {
  return !json::StringAt(object, {"metadata", "deletionTimestamp"}).empty();
}

Record Record::Of(const Spec& spec, const Parent& parent) {
  const std::string_view text = json::StringAt(
      parent.object(),
      {"metadata", "annotations", kRecordAnnotationPrefix + spec.name});
  Record record;
  if (text.empty()) return record;
  const json::Value stored = json::Parse(text).value_or(nullptr);
  if (json::StringAt(stored, {"name"}) != parent.id().name) return record;
  record.restored = json::StringAt(stored, {"uid"}) != parent.uid();
  record.protects = json::BoolAt(stored, {"protects"});
  record.finalized = !record.restored && json::BoolAt(stored, {"finalized"});
  record.orphaning = !record.restored && json::BoolAt(stored, {"orphaning"});
  for (const json::Value& kind : json::ArrayAt(stored, {"kinds"})) {
    if (record.kinds.size() < kMaxKinds) record.kinds.insert(Kind::Of(kind));
  }
  record.irreplaceable =
      ReadIds(parent, json::ArrayAt(stored, {"irreplaceable"}));
  record.spared = ReadIds(parent, json::ArrayAt(stored, {"spared"}));
  record.others = ReadIds(parent, json::ArrayAt(stored, {"others"}));
  return record;
}

bool Record::Vouches(const Spec& spec, const Parent& parent,
                     const ObjectId& child) const {
  return !spec.record_children || child.ns.empty() ||
         child.ns == parent.home() || irreplaceable.contains(child) ||
         others.contains(child);
}

json::Value Record::Serialize(const Parent& parent) const {
  if (*this == Record{.restored = restored}) return nullptr;
  json::Object stored = {{"name", parent.id().name}, {"uid", parent.uid()}};
  json::Array kind_list;
  for (const Kind& kind : kinds) kind_list.push_back(kind.ToJson());
  if (!kinds.empty()) stored["kinds"] = std::move(kind_list);
  if (!irreplaceable.empty())
    stored["irreplaceable"] = WriteIds(parent, irreplaceable);
  if (!spared.empty()) stored["spared"] = WriteIds(parent, spared);
  if (!others.empty()) stored["others"] = WriteIds(parent, others);
  if (protects) stored["protects"] = true;
  if (finalized) stored["finalized"] = true;
  if (orphaning) stored["orphaning"] = true;
  return json::Value(json::Serialize(stored));
}

}  // namespace trimtab::engine
