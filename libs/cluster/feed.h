#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "libs/cluster/filter.h"
#include "libs/cluster/subscriber.h"
#include "libs/store/store.h"

namespace trimtab::cluster {

struct FeedLimits {
  // Memory that changes queued for one subscriber may hold.
  size_t subscriber_bytes = size_t{8} << 20;
  // Memory that past changes, kept for resuming, may hold.
  size_t history_bytes = size_t{1} << 20;
};

struct FeedStatistics {
  api::Kind kind;
  size_t objects = 0;
  size_t bytes = 0;
  size_t subscribers = 0;
  size_t queued_bytes = 0;
  uint64_t lists = 0;
  absl::Duration silence;  // Since the API server was last heard.
};

// One cache and its subscribers. It does no I/O: one thread, a Reflector's,
// tells it what the API server says. Otherwise thread-safe.
class Feed {
 private:
  struct Seat;

 public:
  using SeatId = std::list<Seat>::iterator;

  Feed(Filter filter, FeedLimits limits);
  ~Feed();

  const Filter& filter() const { return filter_; }

  // For the reflector:

  store::ObjectPtr Find(std::string_view key) const;
  void BeginList();
  // What separates the cache from `listed`, which is in order of key.
  std::vector<Change> Compare(std::span<const store::ObjectPtr> listed,
                              uint64_t revision) const;
  void EndList(std::span<const Change> changes, uint64_t revision);
  void Apply(std::span<const Change> changes, uint64_t revision);
  void SetState(const absl::Status& state);
  // Whether a subscriber has seen a revision that the cache has not reached,
  // and no list has yet shown whether the API server has.
  bool Behind() const;

  // For subscribers:

  // `on_ready` is called, on the reflector's thread, when Poll may have more.
  // It may call Poll, and nothing else here. `filter` is covered by ours.
  SeatId Join(Filter filter, std::optional<Position> position,
              std::function<void()> on_ready);
  // Once this returns, `on_ready` is not running and is not called again.
  void Leave(SeatId seat);
  // The next message, if there is one. One call at a time for each seat.
  absl::StatusOr<std::optional<api::WatchResponse>> Poll(SeatId seat);

  // Whether it follows the cluster now.
  bool Serving() const;
  // Whether someone wants all of it, and it has not failed. Otherwise it should
  // not be kept alive for a narrower need.
  bool WorthSharing() const;

  // Up to `limit` cached objects that `filter` matches, after the key `after`.
  absl::StatusOr<std::vector<store::ObjectPtr>> Select(
      const Filter& filter, const api::IndexLookup& index,
      std::string_view after, size_t limit);

  FeedStatistics Statistics() const;

 private:
  struct Seat {
    Subscriber subscriber;
    std::function<void()> on_ready;
    bool exact = false;       // It wants all of the feed.
    uint64_t first_list = 0;  // The first list to begin after it joined.
    bool stirred = false;     // `on_ready` is due.
    bool owes_progress = false;
    absl::Status told;  // The last state that it was sent.
  };

  bool Ahead(const Seat& seat) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool Rewound(std::span<const Change> changes, uint64_t revision) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  void Record(std::span<const Change> changes, uint64_t revision, bool remember)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Attach(Seat& seat) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Notify(bool everyone);

  const Filter filter_;
  const FeedLimits limits_;

  // Held while `on_ready` runs, and to add or remove a seat.
  absl::Mutex notify_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::list<Seat> seats_ ABSL_GUARDED_BY(mutex_);
  store::Store store_ ABSL_GUARDED_BY(mutex_);
  std::deque<Change> history_ ABSL_GUARDED_BY(mutex_);
  size_t history_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t revision_ ABSL_GUARDED_BY(mutex_) = 0;
  // Of the last list or change. Bookmarks stay out of tokens, where they would
  // only make other replicas look behind.
  uint64_t changed_revision_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t lists_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_list_ ABSL_GUARDED_BY(mutex_) = 0;
  // Unset until the first attempt has ended.
  std::optional<absl::Status> state_ ABSL_GUARDED_BY(mutex_);
  absl::Time heard_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::cluster
