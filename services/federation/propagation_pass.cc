#include "services/federation/propagation_pass.h"

#include "absl/algorithm/container.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "libs/cluster/membership.h"
#include "libs/engine/problem.h"
#include "libs/engine/replies.h"
#include "services/federation/tombstone.h"

namespace trimtab::federation {

using engine::v1::FinalizeResponse;
using engine::v1::ReconcileResponse;

PropagationPass::PropagationPass(const PropagationParts& parts,
                                 const engine::Spec& spec,
                                 const Propagation& propagation,
                                 const Members& joined, Memory& memory,
                                 std::stop_token stop)
    : parts_(parts),
      spec_(spec),
      propagation_(propagation),
      joined_(joined),
      memory_(memory),
      stop_(std::move(stop)),
      round_{propagation, propagation.OwnerOn({}).key(), parts.courier,
             parts.views, parts.waker},
      stored_(Inventory::Of(propagation.parent())) {
  const engine::Parent& parent = propagation.parent();
  if (stored_) {
    memory.inventory = *stored_;
    memory.generation = parent.generation();
  }
  // An earlier generation is a restore of etcd: what the hub forgot is not
  // removed.
  if (parent.generation() >= memory.generation) inventory_ = memory.inventory;
  std::erase_if(memory.links,
                [&](const auto& it) { return !joined.contains(it.first); });
  v1::Object& object = *record_.mutable_object();
  object.set_api_version(engine::kApiVersion);
  object.set_kind(parent.id().kind);
  object.set_namespace_(parent.id().ns);
  object.set_name(parent.id().name);
  object.set_uid(parent.uid());
}

void PropagationPass::Store(const Inventory& inventory,
                            ReconcileResponse& reply) {
  const engine::Parent& parent = propagation_.parent();
  json::Value patch;
  if (inventory != stored_.value_or(Inventory()))
    json::Ensure(patch,
                 {"metadata", "annotations", cluster::kInventoryAnnotation}) =
        inventory.Serialize(parent.id().ns);
  if (!inventory.members.empty() && !parent.HasFinalizer(spec_.Finalizer())) {
    json::Array finalizers =
        json::ArrayAt(parent.object(), {"metadata", "finalizers"});
    finalizers.emplace_back(spec_.Finalizer());
    json::Ensure(patch, {"metadata", "finalizers"}) = std::move(finalizers);
  }
  // An abandonment is for one removal.
  std::set<std::string> abandoned = propagation_.abandoned();
  if (std::erase_if(abandoned, [&](const std::string& name) {
        return inventory_.members.contains(name) &&
               !inventory.members.contains(name);
      }) > 0) {
    json::Ensure(patch,
                 {"metadata", "annotations", cluster::kAbandonAnnotation}) =
        abandoned.empty() ? json::Value()
                          : json::Value(absl::StrJoin(abandoned, ","));
  }
  if (patch.is_null()) return;
  engine::v1::Patch& own = *reply.add_patches();
  own.mutable_target()->set_api_version(engine::kApiVersion);
  own.mutable_target()->set_kind(parent.id().kind);
  own.mutable_target()->set_name(parent.id().name);
  own.set_merge_patch(json::Serialize(patch));
}

bool PropagationPass::Reach(const Member& member) {
  if (member.ready) return true;
  memory_.links[member.name].Rest(parts_.courier);
  parts_.courier.Recall(member.name);
  return false;
}

std::vector<Standing> PropagationPass::ServeSelected() {
  Objects stale = inventory_.objects;
  std::erase_if(stale, [&](const auto& it) {
    return propagation_.objects().contains(it.first);
  });
  std::vector<Standing> standings;
  for (const auto& [name, member] : joined_) {
    if (!propagation_.Selects(member)) continue;
    memory_.buried.erase(name);
    if (!Reach(member)) {
      standings.push_back(Standing::Selected(propagation_, name));
      standings.back().SetUnknown(Trouble::Unreachable(), member.last_contact);
      continue;
    }
    const auto entry = std::ranges::find(recorded_.versions(), name,
                                         &v1::ClusterVersion::cluster_name);
    standings.push_back(
        memory_.links[name].Serve(round_, member, stale,
                                  entry == recorded_.versions().end()
                                      ? v1::ClusterVersion::default_instance()
                                      : *entry));
  }
  for (const std::string& name :
       propagation_.named().value_or(std::set<std::string>())) {
    if (joined_.contains(name)) continue;
    standings.push_back(Standing::Selected(propagation_, name));
    standings.back().SetUnknown(
        {"NotJoined", "there is no MemberCluster of that name"});
  }
  return standings;
}

absl::StatusOr<std::optional<Trouble>> PropagationPass::Clear(
    const Member& member, bool keep) {
  if (memory_.buried.contains(member.name)) return std::nullopt;
  Link& link = memory_.links[member.name];
  const bool pending = std::exchange(round_.pending, false);
  std::optional<Trouble> trouble =
      Reach(member) ? link.Clear(round_, member, inventory_.objects, keep)
                    : Trouble::Unreachable();
  const bool hopeful = std::exchange(round_.pending, round_.pending || pending);
  if (!trouble || hopeful) return trouble;
  // Labels are not worth waiting for.
  if (keep) return std::nullopt;
  if (!propagation_.abandoned().contains(member.name)) return trouble;

  const Context& context = parts_.context;
  const Tombstone tombstone{member.name, propagation_.OwnerOn(member),
                            propagation_.account(), inventory_.objects};
  absl::Status written =
      engine::Writer(context.host.gateway(), spec_, context.host.leading(),
                     stop_)
          .Send(engine::Order::Create(
              tombstone.ToConfigMap(context.service.options().ns),
              cluster::api::Write::VERB_CREATE, nullptr))
          .status();
  if (!written.ok() && !absl::IsAlreadyExists(written)) return written;
  link.Rest(parts_.courier);
  memory_.buried.insert(member.name);
  return std::nullopt;
}

absl::StatusOr<std::optional<Standing>> PropagationPass::Withdraw(
    const Member& member, const std::string& awaited) {
  Trouble why;
  if (awaited.empty()) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<Trouble> trouble,
                          Clear(member, false));
    if (!trouble) return std::nullopt;
    why = {kRemovalPending,
           "its copies are still to be removed: " + trouble->message};
  } else {
    memory_.links[member.name].Rest(parts_.courier);
    why = {kWaitingForReplacement, "it keeps its copies " + awaited};
  }
  Standing standing = Standing::Before(propagation_, member.name);
  standing.selected = false;
  member.ready ? standing.SetUnready(why)
               : standing.SetUnknown(why, member.last_contact);
  return standing;
}

void PropagationPass::ForgetRemovedObjects(Inventory& inventory) const {
  std::vector<const Link*> links;
  for (const auto& [name, uid] : inventory.members) {
    if (joined_.contains(name)) links.push_back(&memory_.links[name]);
  }
  std::erase_if(inventory.objects, [&](const auto& it) {
    return inventory.members.empty() ||
           (!propagation_.objects().contains(it.first) && !links.empty() &&
            absl::c_all_of(links, [&](const Link* link) {
              return link->HasRemoved(it.first);
            }));
  });
}

absl::Status PropagationPass::Record(const Inventory& inventory) {
  // Both hashes stay empty: each entry has its own, so an edit for one member,
  // or one that a member misses, voids nothing that is still true.
  v1::UpdateRequest request;
  *request.mutable_object() = record_.object();
  for (const auto& [name, uid] : inventory.members)
    request.add_selected_clusters(name);
  for (const auto& [name, link] : memory_.links) {
    if (link.version()) *request.add_versions() = *link.version();
  }
  if (request.versions().empty() &&
      absl::c_all_of(recorded_.versions(), [&](const v1::ClusterVersion& it) {
        return inventory.members.contains(it.cluster_name());
      })) {
    return absl::OkStatus();
  }
  if (!parts_.context.host.leading()())
    return absl::CancelledError("this replica no longer leads");
  ABSL_RETURN_IF_ERROR(
      parts_.context.versions
          .Update({parts_.context.host.gateway(), stop_, true}, request)
          .status());
  for (auto& [name, link] : memory_.links) {
    if (link.version()) link.SetRecorded();
  }
  return absl::OkStatus();
}

absl::StatusOr<ReconcileResponse> PropagationPass::Reconcile() {
  if (!propagation_.validity().ok()) {
    memory_.links.clear();
    return Refusal(propagation_, propagation_.validity().message(),
                   absl::Now());
  }
  ReconcileResponse reply;
  inventory_ = PlanInventory(std::move(inventory_), propagation_, joined_);
  if (inventory_.objects.size() > Inventory::kMaxObjects) {
    return Refusal(propagation_,
                   "over 1,024 objects are in spec.resources or wait for their "
                   "removal from a member that is away",
                   absl::Now());
  }
  Store(inventory_, reply);
  if (!reply.patches().empty()) {
    reply.set_pending(true);
    return reply;
  }

  // Without the record, the copies themselves tell.
  recorded_ = parts_.context.versions
                  .Get({parts_.context.host.gateway(), stop_, true}, record_)
                  .value_or(v1::GetResponse());
  std::vector<Standing> standings = ServeSelected();
  const std::string awaited = AwaitedReplacement(propagation_, standings);
  Inventory after = inventory_;
  for (const std::string& name : inventory_.leaving) {
    const auto member = joined_.find(name);
    if (member == joined_.end()) continue;
    ABSL_ASSIGN_OR_RETURN(std::optional<Standing> standing,
                          Withdraw(member->second, awaited));
    if (standing) {
      standings.push_back(*std::move(standing));
    } else {
      after.members.erase(name);
      after.leaving.erase(name);
    }
  }
  std::erase_if(memory_.links, [&](const auto& it) {
    return !inventory_.members.contains(it.first);
  });

  reply.set_pending(round_.pending);
  if (!round_.pending) {
    ForgetRemovedObjects(after);
    Store(after, reply);
    // A record only saves work, so its failure fails nothing.
    if (const absl::Status status = Record(after); !status.ok()) {
      LOG_EVERY_N_SEC(WARNING, 10) << status.message();
      round_.AgainIn(absl::Seconds(5));
    }
    std::ranges::sort(standings, {}, &Standing::name);
    Report(propagation_, standings, absl::Now(), reply);
  }
  if (round_.again_in != absl::InfiniteDuration())
    engine::RequeueAfter(reply, round_.again_in);
  return reply;
}

absl::StatusOr<FinalizeResponse> PropagationPass::Finalize() {
  // The engine sees an orphaning delete only if it runs at that moment.
  if (!memory_.orphaned) {
    ABSL_ASSIGN_OR_RETURN(
        memory_.orphaned,
        parts_.context.versions.IsOrphaned(
            {parts_.context.host.gateway(), stop_}, record_.object()));
  }
  const bool keep = propagation_.keeps_on_delete() || *memory_.orphaned ||
                    engine::Record::Of(spec_, propagation_.parent()).orphaning;
  std::vector<std::string> lines;
  for (const auto& [name, uid] : inventory_.members) {
    // One that has left is no longer ours to clean.
    const auto member = joined_.find(name);
    if (member == joined_.end()) continue;
    ABSL_ASSIGN_OR_RETURN(const std::optional<Trouble> trouble,
                          Clear(member->second, keep));
    if (trouble) lines.push_back(absl::StrCat(name, ": ", trouble->message));
  }
  FinalizeResponse reply;
  reply.set_done(lines.empty());
  reply.set_pending(round_.pending);
  reply.set_message(absl::StrCat(
      "Copies may be left on ", engine::Summarize(lines),
      ". To leave them for later: trimtab release KIND/NAME --member MEMBER"));
  reply.set_requeue_after_seconds(absl::ToDoubleSeconds(
      std::clamp(round_.again_in, absl::Milliseconds(10), absl::Minutes(10))));
  return reply;
}

}  // namespace trimtab::federation
