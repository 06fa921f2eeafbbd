#pragma once

#include <map>
#include <memory>
#include <optional>

#include "services/federation/courier.h"

namespace trimtab::federation {

// One pass over one Propagation, as its links see it.
struct Round {
  void AgainIn(absl::Duration delay) { again_in = std::min(again_in, delay); }

  const Propagation& propagation;
  const std::string key;
  Courier& courier;
  MemberViews& views;
  const Waker& waker;

  // Something is about to end: report after that, so that one change of the
  // Propagation is one write of its status.
  bool pending = false;
  absl::Duration again_in = absl::InfiniteDuration();
  // Wakes the Propagation once the errands that are waited for have all ended.
  std::shared_ptr<void> bell;
  // By hub name, for the members that have no override.
  std::map<std::string, std::vector<Copy>> rendered;
};

// One Propagation on one member, from pass to pass. It never blocks on the
// member, and has one errand at a time there. All that it remembers only saves
// work.
class Link {
 public:
  // Brings the copies in line, and then removes `stale`. `recorded` is the
  // member's entry in the version record.
  Standing Serve(Round& round, const Member& member, const Objects& stale,
                 const v1::ClusterVersion& recorded);

  // Returns nothing once `objects` have all gone. With `keep` they are only let
  // go.
  std::optional<Trouble> Clear(Round& round, const Member& member,
                               const Objects& objects, bool keep);

  // Stops working on the member, and leaves its copies as they are.
  void Rest(Courier& courier);

  bool HasRemoved(const engine::ObjectId& id) const {
    return removed_.contains(id);
  }

  // After Serve: what the version record should say, if that is news.
  const std::optional<v1::ClusterVersion>& version() const { return version_; }
  void SetRecorded() { wrote_ = false; }

 private:
  enum class Aim { kNone, kServe, kClear, kKeep };
  using Purpose = std::pair<Aim, int64_t>;  // With the generation.
  struct Sight;

  // Takes in the last errand's outcome. Returns false while that runs.
  bool Settle(Round& round, Purpose purpose);
  void Dispatch(Round& round, const Member& member, Errand errand);
  bool WorthWaiting(const Round& round, const Member& member) const;
  // Why the work is not done, while an errand runs or waits for its turn.
  Trouble Await(Round& round, const Member& member);
  Sight Look(Round& round, const Member& member,
             const std::vector<Copy>& copies);
  std::vector<Delivery> Compare(const Round& round, const Member& member,
                                const std::vector<Copy>& copies,
                                const Sight& sight,
                                const v1::ClusterVersion& recorded);
  std::optional<Trouble> Remove(Round& round, const Member& member,
                                const Objects& objects, bool keep);

  std::map<std::string, std::shared_ptr<MemberView>> views_;
  std::map<engine::ObjectId, Receipt> receipts_;
  std::set<engine::ObjectId> removed_;
  std::optional<v1::ClusterVersion> version_;
  bool wrote_ = false;

  Purpose purpose_;
  std::shared_ptr<Courier::Ticket> ticket_;
  absl::Time posted_at_ = absl::InfinitePast();
  Trouble trouble_;  // Of the last errand.
  int streak_ = 0;   // Errands in a row for one purpose.
  absl::Time next_try_ = absl::InfinitePast();
};

}  // namespace trimtab::federation
