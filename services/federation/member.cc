#include "services/federation/member.h"

#include "libs/engine/readiness.h"
#include "libs/engine/spec.h"

namespace trimtab::federation {

Member Member::Of(const json::Value& object) {
  const auto text = [&](json::Path path) {
    return std::string(json::StringAt(object, path));
  };
  return {.name = text({"metadata", "name"}),
          .uid = text({"metadata", "uid"}),
          .labels = engine::LabelsOf(object),
          .hub = text({"spec", "hubName"}),
          .cluster_id = text({"status", "clusterID"}),
          .ready = json::StringAt(engine::ConditionOf(object, "Ready"),
                                  {"status"}) == "True",
          .last_contact = text({"status", "lastContactTime"})};
}

}  // namespace trimtab::federation
