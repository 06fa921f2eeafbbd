#include "services/federation/link.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/problem.h"
#include "libs/engine/status.h"
#include "libs/os/wait.h"

namespace trimtab::federation {
namespace {

using engine::Reason;

// How long a silent member keeps the others' news from the status, and how long
// a broken watch goes untold.
constexpr absl::Duration kPatience = absl::Seconds(3);
// The same for a member that is getting on, or is being read for the first
// time.
constexpr absl::Duration kLongPatience = absl::Seconds(30);
// Errands in a row that are not slowed: more mean a fight with someone there.
constexpr int kFreeStreak = 5;

std::shared_ptr<void> Bell(const Round& round) {
  return {nullptr, [&waker = round.waker, key = round.key](void*) {
            waker.Wake(key, "the work on a member has ended");
          }};
}

Trouble Applying() { return {"Applying", "it has not answered yet"}; }

void Blame(Standing& standing, Trouble trouble) {
  if (trouble.reason != Trouble::Unreachable().reason &&
      trouble.reason != Applying().reason &&
      trouble.reason != engine::NameOf(Reason::kStarting)) {
    standing.SetUnready(std::move(trouble));
    return;
  }
  standing.SetUnknown(std::move(trouble),
                      standing.ready == Standing::Ready::kUnknown
                          ? ""
                          : engine::Timestamp(absl::Now() - kPatience));
}

Trouble CheckScope(const Copy& copy, bool namespaced,
                   bool in_cluster_propagation) {
  if (namespaced != copy.id.ns.empty()) return {};
  return {"InvalidSpec",
          absl::StrCat(
              copy.kind.kind, " ", copy.id.name,
              namespaced ? " needs a namespace"
              : in_cluster_propagation
                  ? " is cluster-scoped: leave its namespace out"
                  : " is cluster-scoped, which takes a ClusterPropagation")};
}

}  // namespace

// What the views show, for each copy.
struct Link::Sight {
  std::vector<std::shared_ptr<MemberView>> views;  // Null if it cannot be seen.
  std::vector<json::Value> live;
  Trouble blocked;
  // A view is late, but not yet late enough to say so.
  bool unsure = false;
};

bool Link::Settle(Round& round, Purpose purpose) {
  const bool same = purpose == purpose_;
  if (ticket_ != nullptr && (same || !round.courier.Withdraw(*ticket_))) {
    std::optional<Outcome> outcome = round.courier.Collect(*ticket_);
    if (!outcome) return false;
    wrote_ |= !outcome->delivered.empty();
    for (auto& [id, receipt] : outcome->delivered)
      receipts_[id] = std::move(receipt);
    for (const engine::ObjectId& id : outcome->removed) receipts_.erase(id);
    removed_.merge(outcome->removed);
    // Failures and fights are counted apart.
    if (trouble_.empty() != outcome->trouble.empty()) streak_ = 0;
    trouble_ = std::move(outcome->trouble);
    ++streak_;
    next_try_ = os::Monotonic();
    if (const int slowed = trouble_.empty() ? streak_ - kFreeStreak : streak_;
        slowed > 0)
      next_try_ +=
          os::Backoff(slowed, absl::Milliseconds(100), absl::Seconds(15));
  }
  ticket_ = nullptr;
  if (!same ||
      (trouble_.empty() && os::Monotonic() > next_try_ + kLongPatience)) {
    purpose_ = purpose;
    trouble_ = {};
    streak_ = 0;
    next_try_ = absl::InfinitePast();
  }
  return true;
}

void Link::Rest(Courier& courier) {
  views_.clear();
  version_.reset();
  purpose_ = {};
  trouble_ = {};
  if (ticket_ != nullptr && courier.Withdraw(*ticket_)) ticket_ = nullptr;
}

bool Link::WorthWaiting(const Round& round, const Member& member) const {
  return trouble_.empty() && os::Monotonic() < posted_at_ + kLongPatience &&
         round.courier.StalledFor(member.name, round.propagation.account()) <
             kPatience;
}

void Link::Dispatch(Round& round, const Member& member, Errand errand) {
  if (os::Monotonic() < next_try_) return;
  errand.member = member.name;
  errand.account = round.propagation.account();
  errand.owner = round.propagation.OwnerOn(member);
  posted_at_ = os::Monotonic();
  const bool awaited = WorthWaiting(round, member);
  if (awaited && round.bell.use_count() == 0) round.bell = Bell(round);
  ticket_ =
      round.courier.Post(std::move(errand), awaited ? round.bell : Bell(round));
}

Trouble Link::Await(Round& round, const Member& member) {
  if (ticket_ == nullptr) {
    round.AgainIn(next_try_ - os::Monotonic());
    return trouble_.empty()
               ? Trouble{"Conflict", "someone there keeps changing its copies"}
               : trouble_;
  }
  // Its bell may be waiting for another member.
  round.AgainIn(kPatience);
  round.pending |= WorthWaiting(round, member);
  return trouble_.empty() ? Applying() : trouble_;
}

Link::Sight Link::Look(Round& round, const Member& member,
                       const std::vector<Copy>& copies) {
  const kube::ServiceAccount account = round.propagation.account();
  Sight sight{.views = std::vector<std::shared_ptr<MemberView>>(copies.size()),
              .live = std::vector<json::Value>(copies.size())};
  auto before = std::exchange(views_, {});
  for (size_t i = 0; i < copies.size(); ++i) {
    const Copy& copy = copies[i];
    const std::string key = MemberViews::KeyOf(member, account, copy);
    std::shared_ptr<MemberView>& view = views_[key];
    if (view == nullptr) view = std::move(before[key]);
    if (view == nullptr)
      view = round.views.Open(member, account, copy, round.key);
    if (view == nullptr) {
      sight.blocked.Update({"TooManyWatches",
                            "the service watches at most 2,048 kinds and "
                            "namespaces for one account, and 8,192 in all"});
      round.AgainIn(kLongPatience);
      continue;
    }

    const absl::Status health = view->view().health();
    const Reason reason =
        health.ok() ? Reason::kReconciled : engine::ReasonOf(health);
    Trouble trouble;
    if (reason == Reason::kReconciled || reason == Reason::kForbidden)
      trouble = CheckScope(copy, view->view().facts().namespaced,
                           round.propagation.parent().id().ns.empty());
    trouble.Update(Trouble::Of(health));
    if (trouble.empty()) {
      sight.views[i] = view;
      if (const store::ObjectPtr held =
              view->view().Find(store::KeyOf(copy.id.ns, copy.id.name)))
        sight.live[i] = json::Parse(held->Text()).value_or(nullptr);
      continue;
    }
    const absl::Duration age = os::Monotonic() - view->troubled_since();
    if ((reason == Reason::kStarting && age < kLongPatience) ||
        (reason == Reason::kUnreachable && age < kPatience)) {
      sight.unsure = true;
      round.pending |= reason == Reason::kStarting && age < kPatience;
      round.AgainIn(kPatience);
    } else {
      sight.blocked.Update(std::move(trouble));
    }
  }
  return sight;
}

std::vector<Delivery> Link::Compare(const Round& round, const Member& member,
                                    const std::vector<Copy>& copies,
                                    const Sight& sight,
                                    const v1::ClusterVersion& recorded) {
  const Propagation& propagation = round.propagation;
  const v1::ClusterVersion seen = VersionOf(member.name, sight.live);
  const bool same_content =
      seen.uid() == recorded.uid() && seen.hash() == recorded.hash();
  const Owner owner = propagation.OwnerOn(member);
  std::vector<Delivery> deliveries;
  for (size_t i = 0; i < copies.size(); ++i) {
    const Copy& copy = copies[i];
    const json::Value& live = sight.live[i];
    Receipt& receipt = receipts_[copy.id];
    if (Owner::Of(live) == owner)
      receipt.uid = json::StringAt(live, {"metadata", "uid"});
    if (sight.views[i] == nullptr ||
        (receipt.hash == copy.hash &&
         receipt.resource_version ==
             json::StringAt(live, {"metadata", "resourceVersion"}) &&
         json::StringAt(live, {"metadata", "labels", kContentLabel}) ==
             copy.hash)) {
      continue;
    }
    const Trust trust{
        .uid = receipt.uid.empty() ? recorded.uid() : receipt.uid,
        .recorded = same_content && seen.version() == recorded.version()};
    const auto action =
        PlanCopy(owner, propagation.adopts(), copy, live, trust).action;
    if (action == engine::Step::Action::kNothing) continue;
    // A create that is bound to fail would be a write at every try.
    const bool look_first =
        live.is_null() &&
        (propagation.adopts() || !trouble_.empty() ||
         Standing::Before(propagation, member.name).trouble.reason ==
             "Conflict");
    deliveries.push_back({copy, sight.views[i], live, trust, look_first});
  }
  if (deliveries.empty() && sight.blocked.empty() && !sight.unsure &&
      (wrote_ || !same_content))
    version_ = seen;
  return deliveries;
}

Standing Link::Serve(Round& round, const Member& member, const Objects& stale,
                     const v1::ClusterVersion& recorded) {
  const Propagation& propagation = round.propagation;
  const int64_t revision = propagation.parent().generation();
  Standing standing = Standing::Selected(propagation, member.name);
  version_.reset();
  const auto blamed = [&](Trouble trouble) {
    Blame(standing, std::move(trouble));
    return standing;
  };
  if (!Settle(round, {Aim::kServe, revision}))
    return blamed(Await(round, member));
  std::erase_if(removed_, [&](const engine::ObjectId& id) {
    return !stale.contains(id);
  });
  std::erase_if(receipts_, [&](const auto& it) {
    return !propagation.objects().contains(it.first);
  });

  std::vector<Copy> own;
  std::vector<Copy>& copies =
      propagation.HasOverride(member.name) ? own : round.rendered[member.hub];
  if (copies.empty()) {
    auto rendered = propagation.Render(member);
    if (!rendered.ok())
      return blamed({"InvalidSpec", std::string(rendered.status().message())});
    copies = *std::move(rendered);
  }
  const Sight sight = Look(round, member, copies);
  if (auto deliveries = Compare(round, member, copies, sight, recorded);
      !deliveries.empty()) {
    Dispatch(
        round, member,
        {.adopt = propagation.adopts(), .deliveries = std::move(deliveries)});
    return blamed(Await(round, member));
  }
  if (!sight.blocked.empty()) return blamed(sight.blocked);
  if (sight.unsure) {
    // A settled status should outlast a restart of what is around it.
    const bool current =
        json::IntAt(propagation.parent().object(),
                    {"status", "observedGeneration"}) == revision &&
        (standing.ready == Standing::Ready::kTrue || !standing.trouble.empty());
    return current ? standing : blamed(Applying());
  }

  standing.applied_revision = revision;
  if (std::optional<Trouble> trouble = Remove(round, member, stale, false))
    return blamed(*std::move(trouble));
  for (size_t i = 0; i < copies.size(); ++i) {
    std::string why =
        WhyNotReady(sight.live[i], sight.views[i]->view().facts().has_status);
    if (!why.empty()) return blamed({"NotReady", std::move(why)});
  }
  standing.SetReady(revision);
  return standing;
}

std::optional<Trouble> Link::Remove(Round& round, const Member& member,
                                    const Objects& objects, bool keep) {
  Errand errand{.removals = objects, .keep = keep};
  std::erase_if(errand.removals,
                [&](const auto& it) { return removed_.contains(it.first); });
  if (errand.removals.empty()) {
    trouble_ = {};
    return std::nullopt;
  }
  // A deletion of the Propagation cannot be taken back.
  const engine::Parent& parent = round.propagation.parent();
  if (!parent.deleting()) errand.generation = parent.generation();
  if (purpose_.first == Aim::kServe)
    errand.wanted = round.propagation.objects();
  Dispatch(round, member, std::move(errand));
  return Await(round, member);
}

std::optional<Trouble> Link::Clear(Round& round, const Member& member,
                                   const Objects& objects, bool keep) {
  views_.clear();
  version_.reset();
  if (!Settle(round, {keep ? Aim::kKeep : Aim::kClear,
                      round.propagation.parent().generation()}))
    return Await(round, member);
  return Remove(round, member, objects, keep);
}

}  // namespace trimtab::federation
