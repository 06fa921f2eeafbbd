// What the engine stores on parents and children, and what it concludes from
// that. These formats outlive a release: change them only with a migration.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "libs/engine/spec.h"
#include "libs/json/json.h"

namespace trimtab::engine {

// Labels of a child. The last is there only if the two namespaces differ.
inline constexpr char kControllerLabel[] = "trimtab.io/controller";
inline constexpr char kParentLabel[] = "trimtab.io/parent";
inline constexpr char kParentNamespaceLabel[] = "trimtab.io/parent-namespace";

// Annotations of a child. The first holds its own kind and name (with its
// namespace, if that is not the parent's), which tells it
// from a copy of it.
inline constexpr char kChildAnnotation[] = "trimtab.io/child";
inline constexpr char kAppliedAnnotation[] = "trimtab.io/applied";
inline constexpr char kRetainAnnotation[] = "trimtab.io/retain";

inline constexpr char kPausedAnnotation[] = "trimtab.io/paused";
// Followed by the controller's name; see Record.
inline constexpr char kRecordAnnotationPrefix[] = "record.trimtab.io/";

// A parent's name as a label's value: the name itself if it can be one.
std::string ParentLabel(std::string_view name);

// A parent, as one pass sees it.
class Parent {
 public:
  explicit Parent(json::Value object, bool owner_references = true)
      : object_(std::move(object)),
        id_(ObjectId::Of(object_)),
        owner_references_(owner_references) {}

  const json::Value& object() const { return object_; }
  const ObjectId& id() const { return id_; }
  std::string_view uid() const;
  int64_t generation() const;
  bool deleting() const;
  bool paused() const;
  bool HasFinalizer(std::string_view finalizer) const;

  // Where its children go by default: its namespace or, for a Namespace,
  // itself.
  std::string_view home() const;
  // Whether a child in `ns` can, and should, name it as an owner.
  bool CanOwn(std::string_view ns) const;
  json::Value OwnerReference() const;
  // Whether `child` has an owner reference to this very object.
  bool Owns(const json::Value& child) const;
  // Whether an owner reference names it, or an earlier object of its name.
  bool IsNamedBy(const json::Value& reference) const;

 private:
  json::Value object_;
  ObjectId id_;
  bool owner_references_;
};

// The labels and annotations of `child`, as a merge patch of its metadata.
json::Value MarksOf(const Spec& spec, const Parent& parent,
                    const ObjectId& child, bool retain);

// Selects the parent's children, and those of its namesakes in other
// namespaces.
std::string ChildSelector(const Spec& spec, const Parent& parent);

enum class Owner { kUs, kNobody, kSomeoneElse };

struct Ownership {
  Owner owner = Owner::kNobody;
  std::string who;  // For kSomeoneElse.
};

Ownership OwnershipOf(const Spec& spec, const Parent& parent,
                      const json::Value& object);

// Whether it is ours, and lies where the spec lets this parent have children.
// Anyone can put labels on an object of their own.
bool IsChild(const Spec& spec, const Parent& parent, const json::Value& object);

// The owner reference that says `controller`, or null.
const json::Value& ControllerOf(const json::Value& object);

bool IsRetained(const json::Value& child);
bool IsProtected(const json::Value& child);
// The merge patch that ends that.
json::Value Unprotect(const json::Value& child);
bool IsDeleting(const json::Value& object);

// What must be known of a parent after a crash or a restore, and that its
// children's labels cannot tell. Most parents need none.
struct Record {
  static constexpr size_t kMaxKinds = 64;

  // Empty if the parent has none, or has one that was copied from another.
  static Record Of(const Spec& spec, const Parent& parent);

  // The annotation's value; null for an empty record.
  json::Value Serialize(const Parent& parent) const;

  // Whether `child`, which has this parent's marks, is to be believed. Whoever
  // can write in another namespace can put them on an object there.
  bool Vouches(const Spec& spec, const Parent& parent,
               const ObjectId& child) const;

  bool operator==(const Record&) const = default;

  // The record was written for an earlier object of this name.
  bool restored = false;
  // Child kinds that the spec does not list.
  std::set<Kind> kinds;
  // Children that could not be made again as they were.
  std::set<ObjectId> irreplaceable;
  // Those of them that no reply has wanted since a restore. That drops
  // statuses, without which a reconciler may not know that it wants them.
  std::set<ObjectId> spared;
  // The other children, if the spec has all of them recorded.
  std::set<ObjectId> others;
  // Some child may be protected.
  bool protects = false;
  // Finalize has answered "done".
  bool finalized = false;
  // The parent was deleted with a request to keep its children.
  bool orphaning = false;
};

}  // namespace trimtab::engine
