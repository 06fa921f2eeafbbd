// A Propagation or a ClusterPropagation, and the copies that it asks for. Pure.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/engine/marks.h"
#include "services/federation/member.h"

namespace trimtab::federation {

// Labels of a copy, beside the hub's. Unlike annotations, they leave a
// Deployment's generation alone. They outlive a release.
inline constexpr char kPropagationLabel[] = "trimtab.io/propagation";
inline constexpr char kClusterPropagationLabel[] =
    "trimtab.io/cluster-propagation";
inline constexpr char kContentLabel[] = "trimtab.io/content";

// Whom a copy belongs to. It rests on names alone, so that it survives a
// restore.
struct Owner {
  // All empty if the object has no such labels.
  static Owner Of(const json::Value& copy);
  static Owner Of(std::string_view ns, std::string_view labels);

  engine::Kind kind() const;
  // The key in a view of that kind.
  std::string key() const;
  // Such as "Propagation shop/web".
  std::string ToString() const;

  bool operator==(const Owner&) const = default;

  std::string hub;
  std::string ns;  // Empty for a ClusterPropagation.
  std::string name;
};

// Each with the version in which to reach it.
using Objects = std::map<engine::ObjectId, engine::Kind>;

// One object, as one member should have it.
struct Copy {
  engine::Kind kind;
  engine::ObjectId id;
  json::Value object;  // With its labels.
  std::string hash;
  // Pointers to fields whose values are the member's once it exists.
  std::vector<std::string> retained;
};

class Propagation {
 public:
  explicit Propagation(json::Value object);

  const engine::Parent& parent() const { return parent_; }
  Owner OwnerOn(const Member& member) const {
    return {member.hub, parent_.id().ns, parent_.id().name};
  }
  kube::ServiceAccount account() const;
  bool adopts() const { return json::BoolAt(spec(), {"adopt"}); }
  bool keeps_on_delete() const {
    return json::BoolAt(spec(), {"keepOnDelete"});
  }
  std::set<std::string> abandoned() const;

  // What the schema could not check. Unless it is OK, nothing below holds.
  const absl::Status& validity() const { return validity_; }
  const Objects& objects() const { return objects_; }
  // Unset if the placement has only a selector.
  const std::optional<std::set<std::string>>& named() const { return named_; }
  bool Selects(const Member& member) const;

  bool HasOverride(std::string_view member) const;
  // One for each object. An error quotes no value.
  absl::StatusOr<std::vector<Copy>> Render(const Member& member) const;

 private:
  const json::Value& spec() const {
    return json::At(parent_.object(), {"spec"});
  }
  absl::Status Read();
  absl::StatusOr<Copy> RenderOne(const json::Value& resource,
                                 const Member& member, size_t& bytes) const;

  engine::Parent parent_;
  std::vector<json::Value> resources_;
  Objects objects_;
  std::optional<std::set<std::string>> named_;
  kube::LabelSelector selector_;
  absl::Status validity_;
};

}  // namespace trimtab::federation
