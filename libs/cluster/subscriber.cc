#include "libs/cluster/subscriber.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace trimtab::cluster {
namespace {

// Small enough to stay in the CPU's cache on its way through gRPC and TLS.
constexpr size_t kMessageBytes = size_t{128} << 10;

const store::Object& Subject(const Change& change) {
  return *(change.after ? change.after : change.before);
}

}  // namespace

size_t Change::bytes() const {
  return sizeof(Change) + (before ? before->bytes() : 0) +
         (after ? after->bytes() : 0);
}

uint64_t Change::Delta() const {
  return (after ? after->fingerprint() : 0) -
         (before ? before->fingerprint() : 0);
}

Change Change::Through(const Filter& filter) const {
  Change seen{.left = left || after != nullptr, .revision = revision};
  if (before && filter.Matches(*before)) seen.before = before;
  if (after && filter.Matches(*after)) seen.after = after;
  return seen;
}

absl::StatusOr<Position> Position::Parse(const std::string& token) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(token, absl::MaxSplits('.', 2));
  Position position;
  if (parts.size() == 3 && parts[0] == "1" &&
      absl::SimpleAtoi(parts[1], &position.revision) &&
      (parts[2].empty() ||
       absl::SimpleHexAtoi(parts[2], &position.digest.emplace()))) {
    return position;
  }
  return absl::InvalidArgumentError("the resume token did not come from Watch");
}

std::string Position::Token() const {
  std::string token = absl::StrCat("1.", revision, ".");
  if (digest) absl::StrAppend(&token, absl::Hex(*digest));
  return token;
}

void Subscriber::BeginSnapshot(api::WatchResponse::StartOver reason,
                               std::deque<store::ObjectPtr> objects,
                               uint64_t revision) {
  Resume();
  start_over_ = reason;
  snapshot_ = std::move(objects);
  snapshot_digest_ = 0;
  position_ = Position{.revision = revision};
  complete_revision_ = revision;
}

void Subscriber::Resume() { attached_ = owes_synced_ = true; }

void Subscriber::Detach(api::WatchResponse::StartOver reason) {
  attached_ = false;
  // Word of a restore must get through, whatever happens next.
  if (start_over_ != api::WatchResponse::START_OVER_RESTORED) {
    start_over_ = reason;
  }
  snapshot_ = {};
  queue_ = {};
  queued_bytes_ = 0;
}

bool Subscriber::Push(const Change& change) {
  if (!attached_) return false;
  Change seen = change.Through(filter_);
  if (!seen.before && !seen.after) return false;
  queued_bytes_ += seen.bytes();
  queue_.push_back(std::move(seen));
  if (queued_bytes_ > budget_ && queue_.size() > 1) {
    Coalesce();
    // Leave room, or every later change would coalesce again.
    if (queued_bytes_ > budget_ / 4 * 3) {
      Detach(api::WatchResponse::START_OVER_TOO_SLOW);
    }
  }
  return true;
}

void Subscriber::Coalesce() {
  const uint64_t revision = queue_.back().revision;
  std::deque<Change> merged;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> at;
  for (const Change& change : queue_) {
    const store::Object& object = Subject(change);
    const auto [slot, first] =
        at.try_emplace({object.key(), object.uid()}, merged.size());
    if (first)
      merged.push_back({.before = change.before, .revision = revision});
    merged[slot->second].after = change.after;
    merged[slot->second].left = change.left;
  }
  std::erase_if(merged,
                [](const Change& it) { return !it.before && !it.after; });
  queue_ = std::move(merged);
  queued_bytes_ = 0;
  for (const Change& change : queue_) queued_bytes_ += change.bytes();
}

Delivery Subscriber::Take(uint64_t feed_revision) {
  Delivery delivery{.start_over = std::exchange(start_over_, {})};
  Position& position = *position_;
  size_t bytes = 0;
  if (!position.digest) {
    for (; !snapshot_.empty() && bytes < kMessageBytes; snapshot_.pop_front()) {
      bytes += snapshot_.front()->text_size();
      snapshot_digest_ += snapshot_.front()->fingerprint();
      delivery.changes.push_back({.after = std::move(snapshot_.front())});
    }
    if (snapshot_.empty()) {
      position.digest = snapshot_digest_;
      delivery.synced = std::exchange(owes_synced_, false);
    }
  } else {
    while (!queue_.empty() && bytes < kMessageBytes) {
      const Change& change =
          delivery.changes.emplace_back(std::move(queue_.front()));
      queue_.pop_front();
      queued_bytes_ -= change.bytes();
      bytes += Subject(change).text_size();
      *position.digest += change.Delta();
      position.revision = std::max(position.revision, change.revision);
      if (queue_.empty() || queue_.front().revision > change.revision) {
        complete_revision_ = change.revision;
      }
    }
    if (queue_.empty()) delivery.synced = std::exchange(owes_synced_, false);
  }
  if (position.digest) {
    if (queue_.empty()) complete_revision_ = feed_revision;
    delivery.revision = complete_revision_;
  }
  return delivery;
}

}  // namespace trimtab::cluster
