#include "libs/engine/readiness.h"

#include "absl/strings/match.h"
#include "libs/engine/marks.h"

namespace trimtab::engine {

const json::Value& ConditionOf(const json::Value& object,
                               std::string_view type) {
  for (const json::Value& condition :
       json::ArrayAt(object, {"status", "conditions"})) {
    if (json::StringAt(condition, {"type"}) == type) return condition;
  }
  static const json::Value none;
  return none;
}

bool Holds(const json::Value& object, std::string_view type) {
  const json::Value& condition = ConditionOf(object, type);
  const int64_t generation = json::IntAt(object, {"metadata", "generation"});
  return json::StringAt(condition, {"status"}) == "True" &&
         json::IntAt(condition, {"observedGeneration"}, generation) >=
             generation;
}

bool IsReady(const json::Value& object, bool has_status) {
  const ObjectId id = ObjectId::Of(object);
  const json::Value& status = json::At(object, {"status"});
  const int64_t generation = json::IntAt(object, {"metadata", "generation"});
  const auto count = [&](std::string_view name) {
    return json::IntAt(status, {name});
  };
  if (IsDeleting(object) ||
      json::IntAt(status, {"observedGeneration"}, generation) < generation) {
    return false;
  }
  if (id.group == "apps" && has_status) {
    if (count("observedGeneration") == 0) return false;
    if (id.kind == "DaemonSet") {
      return std::min(count("updatedNumberScheduled"),
                      count("numberAvailable")) >=
             count("desiredNumberScheduled");
    }
    const int64_t wanted = json::IntAt(object, {"spec", "replicas"}, 1);
    return count("replicas") == wanted &&
           count("availableReplicas") >= wanted &&
           (id.kind == "ReplicaSet" || count("updatedReplicas") >= wanted);
  }
  if (id.group == "batch" && id.kind == "Job") return Holds(object, "Complete");
  if (id.group == "apiextensions.k8s.io") return Holds(object, "Established");
  if (id.group.empty() && id.kind == "PersistentVolumeClaim") {
    return json::StringAt(status, {"phase"}) == "Bound";
  }
  if (id.group.empty() && id.kind == "Pod") {
    return Holds(object, "Ready") ||
           json::StringAt(status, {"phase"}) == "Succeeded";
  }
  const bool built_in =
      !absl::StrContains(id.group, '.') || id.group.ends_with(".k8s.io");
  if (ConditionOf(object, "Ready").is_null()) return built_in || !has_status;
  return Holds(object, "Ready");
}

}  // namespace trimtab::engine
