#include "services/federation/sweep.h"

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "libs/engine/writer.h"
#include "services/federation/errand.h"
#include "services/federation/inventory.h"
#include "services/federation/tombstone.h"

namespace trimtab::federation {

absl::Status Honour(const SweepParts& parts, const Member& member,
                    const json::Value& config_map,
                    const std::stop_token& stop) {
  Tombstone tombstone = Tombstone::Of(config_map);
  const Owner& owner = tombstone.owner;
  // An empty account would be the service's own.
  if (owner.name.empty() || tombstone.account.name.empty())
    return absl::InvalidArgumentError("it is damaged: delete it");
  engine::Host& host = parts.context.host;
  const engine::Spec self;
  engine::Writer hub(host.gateway(), self, host.leading(), stop);
  // What a Propagation of that name wants there again has outlived the intent.
  ABSL_ASSIGN_OR_RETURN(
      json::Value object,
      hub.Read(owner.kind(), {owner.kind(), owner.ns, owner.name}));
  Objects wanted;
  if (const Propagation again(std::move(object));
      !again.parent().uid().empty() && !again.parent().deleting()) {
    ABSL_RETURN_IF_ERROR(again.validity());
    if (again.Selects(member)) wanted = again.objects();
  }
  std::erase_if(tombstone.objects,
                [&](const auto& it) { return wanted.contains(it.first); });
  Errand errand{.member = member.name,
                .account = tombstone.account,
                .owner = owner,
                .removals = tombstone.objects,
                .wanted = wanted};
  const Trouble trouble =
      RunErrands(parts.context, parts.inspector, {&errand, 1}, stop)[0].trouble;
  if (!trouble.empty()) return absl::FailedPreconditionError(trouble.message);
  return hub
      .Send(engine::Order::On(config_map, cluster::api::Write::VERB_DELETE,
                              nullptr, nullptr, "delete"))
      .status();
}

void DropClaimed(const std::vector<store::ObjectPtr>& propagations,
                 const Member& member, std::vector<json::Value>& copies) {
  std::map<std::string_view, const store::Object*> by_key;
  for (const store::ObjectPtr& each : propagations)
    by_key[each->key()] = each.get();
  std::map<std::string, Inventory> inventories;
  std::erase_if(copies, [&](const json::Value& copy) {
    const std::string key = Owner::Of(copy).key();
    const auto found = by_key.find(key);
    if (found == by_key.end()) return false;
    const auto [inventory, first] = inventories.try_emplace(key);
    if (first) {
      inventory->second =
          Inventory::Of(
              engine::Parent(
                  json::Parse(found->second->Text()).value_or(nullptr)))
              .value_or(Inventory());
    }
    return inventory->second.members.contains(member.name) &&
           inventory->second.objects.contains(engine::ObjectId::Of(copy));
  });
}

absl::StatusOr<std::vector<json::Value>> FindUnclaimed(
    const SweepParts& parts, const Member& member,
    const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const auto before, parts.waker.Propagations());
  cluster::api::SurveyRequest request;
  request.set_cluster(member.name);
  ABSL_ASSIGN_OR_RETURN(const auto survey,
                        parts.inspector.Survey(request, stop));
  for (const std::string& failure : survey.failures())
    LOG_EVERY_N_SEC(WARNING, 60) << "cannot look for unclaimed copies on "
                                 << member.name << ": " << failure;
  std::vector<json::Value> copies;
  for (const std::string& text : survey.objects()) {
    ABSL_ASSIGN_OR_RETURN(json::Value copy, json::Parse(text));
    if (!Owner::Of(copy).name.empty() && !engine::IsDeleting(copy))
      copies.push_back(std::move(copy));
  }
  // A Propagation may have come or gone meanwhile.
  ABSL_ASSIGN_OR_RETURN(const auto after, parts.waker.Propagations());
  DropClaimed(before, member, copies);
  DropClaimed(after, member, copies);
  return copies;
}

}  // namespace trimtab::federation
