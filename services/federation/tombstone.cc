#include "services/federation/tombstone.h"

#include "libs/cluster/membership.h"
#include "libs/pki/digest.h"
#include "services/federation/inventory.h"

namespace trimtab::federation {

Tombstone Tombstone::Of(const json::Value& config_map) {
  const json::Value stored =
      json::Parse(json::StringAt(config_map, {"data", "tombstone"}))
          .value_or(nullptr);
  const auto text = [&](json::Path path) {
    return std::string(json::StringAt(stored, path));
  };
  return {.member = std::string(json::StringAt(
              config_map, {"metadata", "labels", cluster::kMemberLabel})),
          .owner = {text({"hub"}), text({"namespace"}), text({"name"})},
          .account = {text({"serviceAccount", "namespace"}),
                      text({"serviceAccount", "name"})},
          .objects = ReadObjects(json::ArrayAt(stored, {"objects"}),
                                 text({"namespace"}))};
}

json::Value Tombstone::ToConfigMap(const std::string& suite_namespace) const {
  const std::string stored = json::Serialize(
      {{"hub", owner.hub},
       {"namespace", owner.ns},
       {"name", owner.name},
       {"serviceAccount", {{"namespace", account.ns}, {"name", account.name}}},
       {"objects", WriteObjects(objects, owner.ns)}});
  json::Value map = {
      {"apiVersion", "v1"},
      {"kind", "ConfigMap"},
      {"metadata",
       {{"namespace", suite_namespace},
        {"name", "trimtab-tombstone-" + pki::ShortDigest(member + stored)}}}};
  json::Ensure(map, {"metadata", "labels", cluster::kMemberLabel}) = member;
  json::Ensure(map, {"data", "tombstone"}) = stored;
  return map;
}

}  // namespace trimtab::federation
