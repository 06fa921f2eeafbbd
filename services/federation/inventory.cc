#include "services/federation/inventory.h"

namespace trimtab::federation {

json::Array WriteObjects(const Objects& objects, std::string_view home) {
  json::Array list;
  for (const auto& [id, kind] : objects) {
    json::Object entry = {{"apiVersion", kind.api_version},
                          {"kind", kind.kind},
                          {"name", id.name}};
    if (id.ns != home) entry["namespace"] = id.ns;
    list.push_back(std::move(entry));
  }
  return list;
}

Objects ReadObjects(const json::Array& list, std::string_view home) {
  Objects objects;
  for (const json::Value& entry : list) {
    const engine::Kind kind = engine::Kind::Of(entry);
    objects[{kind, home.empty() ? json::StringAt(entry, {"namespace"}) : home,
             json::StringAt(entry, {"name"})}] = kind;
  }
  return objects;
}

std::optional<Inventory> Inventory::Of(const engine::Parent& propagation) {
  const auto stored = json::ParseObject(json::StringAt(
      propagation.object(),
      {"metadata", "annotations", cluster::kInventoryAnnotation}));
  if (!stored.ok()) return std::nullopt;
  Inventory inventory{.objects =
                          ReadObjects(json::ArrayAt(*stored, {"objects"}),
                                      propagation.id().ns)};
  for (const auto& [name, uid] : json::ObjectAt(*stored, {"members"}))
    inventory.members[name] = json::StringAt(uid, {});
  for (std::string& name : json::StringsAt(*stored, {"leaving"})) {
    if (inventory.members.contains(name))
      inventory.leaving.insert(std::move(name));
  }
  return inventory;
}

std::string Inventory::Serialize(std::string_view home) const {
  json::Object uids;
  for (const auto& [name, uid] : members) uids[name] = uid;
  json::Value stored = {{"members", uids},
                        {"objects", WriteObjects(objects, home)}};
  if (!leaving.empty())
    json::Ensure(stored, {"leaving"}) =
        json::Array(leaving.begin(), leaving.end());
  return json::Serialize(stored);
}

Inventory PlanInventory(Inventory before, const Propagation& propagation,
                        const Members& joined) {
  Inventory plan = std::move(before);
  for (const auto& [name, member] : joined) {
    const auto held = plan.members.find(name);
    if (propagation.Selects(member)) {
      // One that has been away all along holds nothing, and so holds nothing
      // up.
      if (member.ready || held != plan.members.end())
        plan.members[name] = member.uid;
      plan.leaving.erase(name);
    } else if (held == plan.members.end() || plan.leaving.contains(name)) {
      continue;
    } else if (held->second == member.uid ||
               (propagation.named() && !propagation.named()->contains(name))) {
      plan.leaving.insert(name);
    } else {
      // It was joined again without its labels. Nobody has asked for a removal.
      plan.members.erase(held);
    }
  }
  for (const auto& [id, kind] : propagation.objects()) plan.objects[id] = kind;
  if (plan.members.empty()) plan.objects.clear();
  return plan;
}

}  // namespace trimtab::federation
