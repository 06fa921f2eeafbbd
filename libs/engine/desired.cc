#include "libs/engine/desired.h"

#include <algorithm>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/manifest.h"
#include "libs/engine/problem.h"
#include "libs/pki/digest.h"

namespace trimtab::engine {
namespace {

constexpr int kMaxChildren = 5000;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return Problem(Reason::kInvalidReply, absl::StrCat(parts...));
}

absl::Status Place(const Spec& spec, const Parent& parent,
                   DesiredChild& child) {
  std::string& ns = child.id.ns;
  if (!child.facts.namespaced) {
    ns.clear();
    json::Erase(child.object, {"metadata", "namespace"});
    if (parent.id().ns.empty() || spec.allow_cluster_scoped)
      return absl::OkStatus();
    return Invalid(child.id.ToString(),
                   " is cluster-scoped, which needs the Controller's "
                   "spec.allowClusterScoped");
  }
  if (ns.empty()) ns = parent.home();
  if (ns.empty()) return Invalid(child.id.ToString(), " needs a namespace");
  if (!spec.Reaches(parent.home(), ns)) {
    return Invalid(child.id.ToString(),
                   " is outside the parent's namespace and the Controller's "
                   "spec.allowedNamespaces");
  }
  json::Ensure(child.object, {"metadata", "namespace"}) = ns;
  return absl::OkStatus();
}

// So that a reconciler may hand back a child just as it was given.
void DropWhatIsNotTheReconcilers(const Parent& parent, DesiredChild& child) {
  json::Value& object = child.object;
  DropServerMetadata(object);
  json::Erase(object, {"metadata", "annotations", kAppliedAnnotation});
  if (child.facts.has_status) json::Erase(object, {"status"});
  json::Array references;
  for (const json::Value& each :
       json::ArrayAt(object, {"metadata", "ownerReferences"})) {
    if (!parent.IsNamedBy(each)) references.push_back(each);
  }
  if (!child.retain && parent.CanOwn(child.id.ns)) {
    references.push_back(parent.OwnerReference());
  }
  json::Erase(object, {"metadata", "ownerReferences"});
  if (!references.empty()) {
    json::Ensure(object, {"metadata", "ownerReferences"}) =
        std::move(references);
  }
}

absl::Status Protect(const Spec& spec, const Parent& parent,
                     DesiredChild& child) {
  if (IsProtected(child.object))
    json::MergePatch(child.object, Unprotect(child.object));
  if (!child.protect) return absl::OkStatus();
  if (child.update == v1::Child::UPDATE_RECREATE)
    return Invalid(child.id.ToString(),
                   " cannot be both protected and recreated");
  // The finalizer must be found, and the child go, with no right of its
  // account.
  if (child.retain || !parent.CanOwn(child.id.ns) ||
      std::ranges::find(spec.children, child.kind) == spec.children.end()) {
    return Invalid(child.id.ToString(),
                   " can be protected only if it has an owner reference, and "
                   "its kind is in the Controller's spec.children");
  }
  json::Array finalizers =
      json::ArrayAt(child.object, {"metadata", "finalizers"});
  finalizers.emplace_back(kube::kProtectionFinalizer);
  json::Ensure(child.object, {"metadata", "finalizers"}) =
      std::move(finalizers);
  return absl::OkStatus();
}

absl::StatusOr<DesiredChild> ReadChild(
    const Spec& spec, const Parent& parent, const v1::Child& source, int number,
    absl::FunctionRef<absl::StatusOr<KindFacts>(const Kind&)> describe) {
  absl::StatusOr<json::Value> object = json::ParseObject(source.object());
  if (!object.ok())
    return Invalid("child ", number, " is ", object.status().message());
  DesiredChild child{
      .kind = Kind::Of(*object),
      .id = ObjectId::Of(*object),
      .object = *std::move(object),
      .update = source.update(),
      .retain = source.retain(),
      .irreplaceable = source.irreplaceable() || source.retain() ||
                       source.update() == v1::Child::UPDATE_CREATE_ONLY,
      .protect = source.protect()};
  if (child.kind.api_version.empty() || child.kind.kind.empty() ||
      !kube::IsPathSegment(child.id.name)) {
    return Invalid("child ", number,
                   " needs an apiVersion, a kind and a valid metadata.name");
  }
  if (!v1::Child::Update_IsValid(child.update)) {
    return Invalid(child.id.ToString(),
                   " has an update policy that this version does not know");
  }
  ABSL_ASSIGN_OR_RETURN(child.facts, describe(child.kind));
  ABSL_RETURN_IF_ERROR(Place(spec, parent, child));
  if (child.id == parent.id())
    return Invalid("the parent cannot be its own child");
  DropWhatIsNotTheReconcilers(parent, child);
  ABSL_RETURN_IF_ERROR(Protect(spec, parent, child));
  if (const absl::Status status = EncodeStringData(child.object); !status.ok())
    return Invalid(status.message());
  json::MergePatch(json::Ensure(child.object, {"metadata"}),
                   MarksOf(spec, parent, child.id, child.retain));
  // Salted, so that equal Secrets cannot be told by their metadata.
  const std::string hash = pki::ShortDigest(
      absl::StrCat(parent.uid(), json::SerializeSorted(child.object)));
  json::Ensure(child.object, {"metadata", "annotations", kAppliedAnnotation}) =
      hash;
  return child;
}

}  // namespace

absl::StatusOr<std::vector<DesiredChild>> ReadChildren(
    const Spec& spec, const Parent& parent, const v1::ReconcileResponse& reply,
    absl::FunctionRef<absl::StatusOr<KindFacts>(const Kind&)> describe) {
  if (reply.children_size() > kMaxChildren) {
    return Invalid("the reply has more than 5,000 children");
  }
  std::vector<DesiredChild> children;
  std::map<ObjectId, size_t> places;
  for (int i = 0; i < reply.children_size(); ++i) {
    ABSL_ASSIGN_OR_RETURN(
        children.emplace_back(),
        ReadChild(spec, parent, reply.children(i), i + 1, describe));
    if (!places.emplace(children.back().id, i).second) {
      return Invalid(children.back().id.ToString(), " is in the reply twice");
    }
  }
  for (int i = 0; i < reply.children_size(); ++i) {
    for (const v1::Reference& other : reply.children(i).after()) {
      ObjectId id({other.api_version(), other.kind()}, other.namespace_(),
                  other.name());
      if (id.ns.empty() && !places.contains(id)) id.ns = parent.home();
      // A namespace on a cluster-scoped kind is ignored, as in the child
      // itself.
      if (ObjectId bare({other.api_version(), other.kind()}, "", other.name());
          places.contains(bare))
        id = std::move(bare);
      const auto found = places.find(id);
      if (found == places.end()) {
        return Invalid(children[i].id.ToString(), " waits for ", id.ToString(),
                       ", which is not in the reply");
      }
      children[i].after.push_back(found->second);
    }
  }
  return children;
}

}  // namespace trimtab::engine
