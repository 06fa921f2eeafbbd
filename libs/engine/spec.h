#pragma once

#include <compare>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "libs/json/json.h"
#include "libs/kube/names.h"
#include "libs/kube/selector.h"

namespace trimtab::engine {

// Of Trimtab's own kinds.
inline constexpr char kApiVersion[] = "trimtab.io/v1alpha1";

struct Kind {
  std::string api_version;
  std::string kind;

  // As the members of a reference.
  json::Object ToJson() const {
    return {{"apiVersion", api_version}, {"kind", kind}};
  }

  // Of an object, or of anything else with `apiVersion` and `kind`.
  static Kind Of(const json::Value& object);

  auto operator<=>(const Kind&) const = default;
};

// Names an object, in whichever version of its kind.
struct ObjectId {
  ObjectId() = default;
  ObjectId(const Kind& kind, std::string_view ns, std::string_view name);
  static ObjectId Of(const json::Value& object);

  // Such as "Deployment shop/web".
  std::string ToString() const;

  auto operator<=>(const ObjectId&) const = default;

  std::string group;
  std::string kind;
  std::string ns;
  std::string name;
};

// An object's labels, as a selector takes them.
std::string LabelsOf(const json::Value& object);

// Reads a LabelSelector of the Kubernetes API: matchLabels and
// matchExpressions.
absl::StatusOr<kube::LabelSelector> ReadSelector(const json::Value& selector);

struct RelatedKind {
  Kind kind;
  std::string label_selector;
  std::string field_selector;
  bool anywhere = false;  // Even where no child may be.
};

struct PruneLimits {
  // Reads a `pruneBrake` field.
  static PruneLimits From(const json::Value& field);

  bool operator==(const PruneLimits&) const = default;

  int percent = 25;
  int minimum = 20;
};

// What one controller does. docs/controllers.md describes each field.
struct Spec {
  using Predicate = std::function<bool(const json::Value& parent)>;

  // Reads a Controller object. The CRD's schema has checked what it can.
  static absl::StatusOr<Spec> FromController(const json::Value& controller);

  std::string FieldManager() const { return "trimtab-" + name; }
  std::string Finalizer() const { return "trimtab.io/" + name; }

  // Whether a parent whose own namespace is `home` may reach into `ns`.
  bool Reaches(std::string_view home, std::string_view ns) const;

  std::string name;
  Kind parent;
  Predicate selects = [](const json::Value&) { return true; };
  Predicate finalizes = [](const json::Value&) { return false; };
  // Besides the annotation that pauses every kind.
  Predicate pauses = [](const json::Value&) { return false; };
  // Whose an object is that has the parent's marks, if not the parent's.
  std::function<std::string(const ObjectId& parent, const json::Value& child)>
      other_owner;
  // Otherwise a parent goes as soon as its children are being deleted.
  Predicate awaits_children = [](const json::Value&) { return true; };
  // The reconciler's first call has no effect to undo, so the finalizer is
  // stored with its reply, which may save a write.
  bool lazy_finalizer = false;
  std::vector<Kind> children;
  bool any_child_kind = false;
  bool record_children = false;
  std::vector<RelatedKind> related;
  bool any_related_kind = false;
  bool delegates = false;
  bool foreign_delegates = false;
  kube::ServiceAccount account;  // Empty for the process's own identity.
  // For a Writer alone: the MemberCluster that it reaches. Empty for the hub.
  std::string member;
  std::string watch_namespace;
  std::vector<std::string> allowed_namespaces;
  bool allow_cluster_scoped = false;
  bool adopt = false;
  // Without them, children go with their parent only by our finalizer.
  bool owner_references = true;
  std::string ready_condition = "Ready";  // Empty to write no status.
  int workers = 8;
  // A reconciler that never settles, or fights someone, is slowed after so many
  // passes in a row that wrote.
  int free_streak = 10;
  absl::Duration resync = absl::InfiniteDuration();
  PruneLimits prune_limits;
};

}  // namespace trimtab::engine
