#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/cluster/filter.h"
#include "libs/store/object.h"

namespace trimtab::cluster {

// One step in the life of one object: both sides have the same UID.
struct Change {
  store::ObjectPtr before;  // Null if it was added.
  store::ObjectPtr after;   // Null if it was deleted, or left.
  bool left = false;
  // Changes that were found together, by a list, share their revision.
  uint64_t revision = 0;

  size_t bytes() const;
  // What it adds to the digest of a set of objects.
  uint64_t Delta() const;
  // As `filter` sees it; both sides are null if it sees nothing.
  Change Through(const Filter& filter) const;
};

// Where a subscriber is. The digest sums the fingerprints of the objects that
// it holds, so any replica can check that its own history passes through that
// very state. A revision alone could not: a restored etcd uses them again.
struct Position {
  static absl::StatusOr<Position> Parse(const std::string& token);
  std::string Token() const;

  uint64_t revision = 0;           // It has seen nothing newer.
  std::optional<uint64_t> digest;  // Unset during a snapshot.
};

// What goes into one message, taken under the feed's lock and rendered outside.
struct Delivery {
  api::WatchResponse::StartOver start_over{};
  std::vector<Change> changes;
  bool synced = false;
  uint64_t revision = 0;
};

// What one subscriber has yet to be sent. Not thread-safe.
class Subscriber {
 public:
  Subscriber(Filter filter, std::optional<Position> position, size_t budget)
      : filter_(std::move(filter)), position_(position), budget_(budget) {}

  const Filter& filter() const { return filter_; }
  const std::optional<Position>& position() const { return position_; }

  // It takes changes only once it has been given a snapshot or resumed.
  bool attached() const { return attached_; }
  // Set if it may not be resumed.
  api::WatchResponse::StartOver start_over() const { return start_over_; }

  void BeginSnapshot(api::WatchResponse::StartOver reason,
                     std::deque<store::ObjectPtr> objects, uint64_t revision);
  // Push what it missed next.
  void Resume();
  // Forgets all that is queued.
  void Detach(api::WatchResponse::StartOver reason);

  // Past the budget, keeps only the net change of each object; if that is still
  // too much, detaches. Returns whether the change concerns it.
  bool Push(const Change& change);

  // Takes about 128 KiB at most. `feed_revision` is how far Push has come.
  Delivery Take(uint64_t feed_revision);

  size_t queued_bytes() const { return queued_bytes_; }

 private:
  void Coalesce();

  const Filter filter_;
  std::optional<Position> position_;
  const size_t budget_;

  bool attached_ = false;
  bool owes_synced_ = false;
  api::WatchResponse::StartOver start_over_{};
  std::deque<store::ObjectPtr> snapshot_;
  uint64_t snapshot_digest_ = 0;
  std::deque<Change> queue_;
  size_t queued_bytes_ = 0;
  uint64_t complete_revision_ = 0;
};

}  // namespace trimtab::cluster
