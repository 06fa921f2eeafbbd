#include "libs/cluster/feed.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "libs/os/wait.h"

namespace trimtab::cluster {
namespace {

using Response = api::WatchResponse;

// Subscribers are served one after another on one thread, so remembering the
// last object decompresses a change once for all of them.
const std::string& TextOf(const store::ObjectPtr& object) {
  thread_local std::weak_ptr<const store::Object> last;
  thread_local std::string text;
  if (last.lock() != object) {
    last = object;
    text = object->Text();
  }
  return text;
}

void AddEvent(const Change& change, const Filter& filter, Response& message) {
  if (change.before && change.after &&
      !filter.Notices(*change.before, *change.after)) {
    return;
  }
  const store::ObjectPtr& object = change.after ? change.after : change.before;
  api::Event& event = *message.add_events();
  event.set_type(!change.before ? api::Event::TYPE_ADDED
                 : change.after ? api::Event::TYPE_MODIFIED
                 : change.left  ? api::Event::TYPE_LEFT
                                : api::Event::TYPE_DELETED);
  event.set_namespace_(object->ns());
  event.set_name(object->name());
  event.set_object(filter.Render(TextOf(object)));
}

}  // namespace

Feed::Feed(Filter filter, FeedLimits limits)
    : filter_(std::move(filter)), limits_(limits), heard_(os::Monotonic()) {}

Feed::~Feed() = default;

store::ObjectPtr Feed::Find(std::string_view key) const {
  const absl::ReaderMutexLock lock(mutex_);
  return store_.Find(key);
}

void Feed::BeginList() {
  const absl::MutexLock lock(mutex_);
  ++lists_begun_;
}

std::vector<Change> Feed::Compare(std::span<const store::ObjectPtr> listed,
                                  uint64_t revision) const {
  std::vector<Change> changes;
  const auto add = [&](store::ObjectPtr before, store::ObjectPtr after) {
    changes.push_back({std::move(before), std::move(after), false, revision});
  };
  auto next = listed.begin();
  const absl::ReaderMutexLock lock(mutex_);
  store_.Scan("", "", [&](const store::ObjectPtr& held) {
    for (; next != listed.end() && (*next)->key() < held->key(); ++next) {
      add(nullptr, *next);
    }
    if (next == listed.end() || (*next)->key() != held->key() ||
        (*next)->uid() != held->uid()) {
      add(held, nullptr);
    } else if (const auto& fresh = *next++;
               fresh->fingerprint() != held->fingerprint()) {
      add(held, fresh);
    }
    return true;
  });
  for (; next != listed.end(); ++next) add(nullptr, *next);
  return changes;
}

// The cache was complete up to its revision. So a list that holds anything from
// that time which the cache lacks, or is itself older, is of another history.
bool Feed::Rewound(std::span<const Change> changes, uint64_t revision) const {
  return revision < revision_ ||
         std::ranges::any_of(
             changes,
             [this](const Change& change) {
               mutex_.AssertReaderHeld();
               return change.after && change.after->revision() != 0 &&
                      change.after->revision() <= revision_ &&
                      // A new CRD default changes the text, but not the
                      // revision.
                      !(change.before &&
                        change.before->revision() == change.after->revision());
             });
}

void Feed::EndList(std::span<const Change> changes, uint64_t revision) {
  {
    const absl::MutexLock lock(mutex_);
    const bool rewound = Rewound(changes, revision);
    if (rewound) {
      history_.clear();
      history_bytes_ = 0;
      for (Seat& seat : seats_) {
        if (seat.subscriber.position()) {
          seat.subscriber.Detach(Response::START_OVER_RESTORED);
        }
      }
    }
    Record(changes, revision, last_list_ != 0 && !rewound);
    changed_revision_ = revision;
    last_list_ = lists_begun_;
  }
  Notify(true);
}

void Feed::Apply(std::span<const Change> changes, uint64_t revision) {
  {
    const absl::MutexLock lock(mutex_);
    Record(changes, revision, true);
  }
  Notify(false);
}

void Feed::Record(std::span<const Change> changes, uint64_t revision,
                  bool remember) {
  for (const Change& change : changes) {
    if (change.after) {
      store_.Put(change.after);
    } else {
      store_.Erase(change.before->key());
    }
    changed_revision_ = change.revision;
    if (!remember) continue;
    history_bytes_ += history_.emplace_back(change).bytes();
    for (; history_bytes_ > limits_.history_bytes; history_.pop_front()) {
      history_bytes_ -= history_.front().bytes();
    }
    for (Seat& seat : seats_) seat.stirred |= seat.subscriber.Push(change);
  }
  // A bookmark: everyone hears that the stream is alive, and how far it is.
  const bool progress = changes.empty() && revision != revision_;
  revision_ = revision;
  heard_ = os::Monotonic();
  for (Seat& seat : seats_) {
    seat.owes_progress |= progress;
    seat.stirred |= progress || !seat.subscriber.attached();
  }
}

void Feed::SetState(const absl::Status& state) {
  {
    const absl::MutexLock lock(mutex_);
    if (state.ok()) heard_ = os::Monotonic();
    if (state_ == state) return;
    state_ = state;
  }
  Notify(true);
}

void Feed::Notify(bool everyone) {
  const absl::MutexLock notifying(notify_mutex_);
  std::vector<Seat*> due;
  {
    const absl::MutexLock lock(mutex_);
    for (Seat& seat : seats_) {
      if (std::exchange(seat.stirred, false) || everyone) due.push_back(&seat);
    }
  }
  for (const Seat* seat : due) seat->on_ready();
}

bool Feed::Ahead(const Seat& seat) const {
  const Subscriber& subscriber = seat.subscriber;
  return !subscriber.attached() && subscriber.position() &&
         subscriber.start_over() != Response::START_OVER_RESTORED &&
         subscriber.position()->revision > revision_;
}

bool Feed::Behind() const {
  const absl::ReaderMutexLock lock(mutex_);
  for (const Seat& seat : seats_) {
    if (Ahead(seat) && last_list_ < seat.first_list) return true;
  }
  return false;
}

Feed::SeatId Feed::Join(Filter filter, std::optional<Position> position,
                        std::function<void()> on_ready) {
  const bool exact = filter.Covers(filter_);
  const absl::MutexLock notifying(notify_mutex_);
  const absl::MutexLock lock(mutex_);
  return seats_.insert(seats_.end(),
                       Seat{.subscriber = {std::move(filter), position,
                                           limits_.subscriber_bytes},
                            .on_ready = std::move(on_ready),
                            .exact = exact,
                            .first_list = lists_begun_ + 1});
}

void Feed::Leave(SeatId seat) {
  const absl::MutexLock notifying(notify_mutex_);
  const absl::MutexLock lock(mutex_);
  seats_.erase(seat);
}

void Feed::Attach(Seat& seat) {
  Subscriber& subscriber = seat.subscriber;
  const Filter& filter = subscriber.filter();
  const std::optional<Position> position = subscriber.position();
  auto reason = position ? subscriber.start_over() : Response::START_OVER_NEW;
  if (Ahead(seat)) {
    if (last_list_ < seat.first_list) return;
    // Not even a list made since then has reached what the subscriber saw.
    reason = Response::START_OVER_RESTORED;
  }

  std::deque<store::ObjectPtr> objects;
  uint64_t digest = 0;
  store_.Scan(filter.query().namespace_(), "", [&](const auto& object) {
    if (filter.Matches(*object)) {
      objects.push_back(object);
      digest += object->fingerprint();
    }
    return true;
  });
  if (reason == Response::START_OVER_UNSPECIFIED) {
    auto missed = history_.end();
    while (missed != history_.begin() &&
           std::prev(missed)->revision > position->revision) {
      digest -= (--missed)->Through(filter).Delta();
    }
    reason = Response::START_OVER_HISTORY_GONE;
    if (digest == position->digest) {
      subscriber.Resume();
      for (; missed != history_.end(); ++missed) subscriber.Push(*missed);
      if (subscriber.attached()) return;
      reason = subscriber.start_over();
    }
  }
  const bool restored = reason == Response::START_OVER_RESTORED;
  subscriber.BeginSnapshot(
      reason, std::move(objects),
      std::max(changed_revision_,
               position && !restored ? position->revision : 0));
}

absl::StatusOr<std::optional<Response>> Feed::Poll(SeatId seat) {
  Subscriber& subscriber = seat->subscriber;
  // A projection may hide a whole delivery, and more may follow it.
  while (true) {
    Response message;
    Delivery delivery;
    bool news = false;
    {
      const absl::MutexLock lock(mutex_);
      if (!state_) return std::nullopt;
      if (IsFinal(*state_)) return *state_;
      if (!subscriber.attached() && state_->ok()) Attach(*seat);
      if (!subscriber.attached() && state_->ok()) return std::nullopt;
      message = StateMessage(*state_);
      news = std::exchange(seat->told, *state_) != *state_;
      if (subscriber.attached()) {
        delivery = subscriber.Take(revision_);
        news |= std::exchange(seat->owes_progress, false);
      }
      if (subscriber.position()) {
        message.set_resume_token(subscriber.position()->Token());
      }
    }
    message.set_start_over(delivery.start_over);
    for (const Change& change : delivery.changes) {
      AddEvent(change, subscriber.filter(), message);
    }
    message.set_synced(delivery.synced);
    message.set_revision(delivery.revision);
    if (news || delivery.start_over != Response::START_OVER_UNSPECIFIED ||
        delivery.synced || !message.events().empty()) {
      return message;
    }
    if (delivery.changes.empty()) return std::nullopt;
  }
}

bool Feed::Serving() const {
  const absl::ReaderMutexLock lock(mutex_);
  return state_ && state_->ok();
}

bool Feed::WorthSharing() const {
  const absl::ReaderMutexLock lock(mutex_);
  return (!state_ || state_->ok()) && std::ranges::any_of(seats_, &Seat::exact);
}

absl::StatusOr<std::vector<store::ObjectPtr>> Feed::Select(
    const Filter& filter, const api::IndexLookup& index, std::string_view after,
    size_t limit) {
  std::vector<store::ObjectPtr> objects;
  const auto visit = [&](const store::ObjectPtr& object) {
    if (filter.Matches(*object)) objects.push_back(object);
    return objects.size() < limit;
  };
  const absl::MutexLock lock(mutex_);
  if (index.name().empty()) {
    store_.Scan(filter.query().namespace_(), after, visit);
  } else {
    ABSL_RETURN_IF_ERROR(store_.AddIndex(index.name()));
    store_.Lookup(index.name(), index.value(), after, visit);
  }
  return objects;
}

FeedStatistics Feed::Statistics() const {
  const absl::ReaderMutexLock lock(mutex_);
  FeedStatistics statistics{.kind = filter_.query().kind(),
                            .objects = store_.size(),
                            .bytes = store_.bytes(),
                            .subscribers = seats_.size(),
                            .lists = lists_begun_,
                            .silence = os::Monotonic() - heard_};
  for (const Seat& seat : seats_) {
    statistics.queued_bytes += seat.subscriber.queued_bytes();
  }
  return statistics;
}

}  // namespace trimtab::cluster
