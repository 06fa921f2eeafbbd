#include "libs/engine/view.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"

namespace trimtab::engine {
namespace {

namespace api = cluster::api;
using Response = api::WatchResponse;

absl::Status ProblemIn(const Response& message) {
  switch (message.state()) {
    case Response::STATE_SERVING:
      return absl::OkStatus();
    case Response::STATE_FORBIDDEN:
      return Problem(Reason::kForbidden, message.message());
    case Response::STATE_KIND_NOT_SERVED:
      return Problem(Reason::kKindNotServed, message.message());
    default:
      return Problem(Reason::kUnreachable, message.message());
  }
}

absl::Status Starting(const api::WatchRequest& request) {
  return Problem(Reason::kStarting,
                 "reading every " + request.query().kind().kind());
}

bool Same(const store::ObjectPtr& left, const store::ObjectPtr& right) {
  return left && right ? left->fingerprint() == right->fingerprint()
                       : left == right;
}

}  // namespace

View::View(cluster::Cluster& cluster, Options options)
    : cluster_(cluster),
      options_(std::move(options)),
      health_(Starting(options_.request)) {}

void View::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { Loop(stop); });
}

void View::Stop() { thread_ = {}; }

absl::Status View::Describe(const std::stop_token& stop) {
  api::DescribeRequest request;
  *request.mutable_kind() = options_.request.query().kind();
  request.set_cluster(options_.request.cluster());
  ABSL_ASSIGN_OR_RETURN(const auto description,
                        cluster_.Describe(request, stop));
  const absl::MutexLock lock(mutex_);
  facts_ = {description.namespaced(),
            absl::c_linear_search(description.subresources(), "status")};
  return absl::OkStatus();
}

void View::Loop(const std::stop_token& stop) {
  for (int failures = 1;; ++failures) {
    absl::Status status = Describe(stop);
    if (status.ok()) {
      api::WatchRequest request = options_.request;
      if (!facts().namespaced) request.mutable_query()->clear_namespace_();
      status = cluster_.Watch(request, stop,
                              [this](Response& message) { Handle(message); });
    }
    if (stop.stop_requested()) return;
    SetHealth(cluster::IsFinal(status)
                  ? Problem(Reason::kInvalidSpec, status)
                  : ProblemIn(cluster::StateMessage(status)));
    os::Sleep(stop,
              os::Backoff(failures, absl::Milliseconds(50), absl::Seconds(2)));
  }
}

void View::Handle(const Response& message) {
  if (message.start_over() != Response::START_OVER_UNSPECIFIED) {
    snapshot_.emplace();
    restored_ |= message.start_over() == Response::START_OVER_RESTORED;
    SetHealth(Starting(options_.request));
  }
  std::vector<std::pair<std::string, store::ObjectPtr>> updates;
  for (const api::Event& event : message.events()) {
    std::string key = store::KeyOf(event.namespace_(), event.name());
    store::ObjectPtr object;
    if (event.type() == api::Event::TYPE_ADDED ||
        event.type() == api::Event::TYPE_MODIFIED) {
      const auto header = store::Header::Scan(event.object());
      if (!header.ok()) {
        LOG(ERROR) << "cannot read " << key << ": "
                   << header.status().message();
        continue;
      }
      object = packer_.Pack(*header);
    }
    if (snapshot_ && object) {
      snapshot_->Put(object);
    } else {
      updates.emplace_back(std::move(key), std::move(object));
    }
  }

  std::vector<Change> changes;
  {
    const absl::MutexLock lock(mutex_);
    if (snapshot_ && message.synced()) SwapInSnapshot(changes);
    for (const auto& [key, object] : updates) Set(key, object, changes);
    if (!snapshot_ && message.revision() != 0) revision_ = message.revision();
    RetireOverlays(changes);
  }
  for (Change& change : changes) {
    change.first_snapshot = !ever_synced_;
    options_.on_change(change);
  }
  ever_synced_ |= message.synced();
  const absl::Status problem = ProblemIn(message);
  SetHealth(problem.ok() && (snapshot_ || !ever_synced_)
                ? Starting(options_.request)
                : problem);
}

void View::SetHealth(const absl::Status& health) {
  {
    const absl::MutexLock lock(mutex_);
    if (std::exchange(health_, health) == health) return;
  }
  options_.on_health();
}

void View::Set(const std::string& key, const store::ObjectPtr& object,
               std::vector<Change>& changes) {
  store::ObjectPtr before = Visible(key);
  const store::ObjectPtr old = object ? store_.Put(object) : store_.Erase(key);
  if (options_.group_of) {
    if (old) groups_.erase({options_.group_of(*old), old->key()});
    if (object) groups_.emplace(options_.group_of(*object), object->key());
  }
  if (store::ObjectPtr after = Visible(key); !Same(before, after)) {
    changes.push_back({std::move(before), std::move(after)});
  } else if (object && after && object->revision() > after->revision()) {
    // It is hidden by our own older write, and may itself be gone by the time
    // that is retired.
    changes.push_back({std::move(after), object});
  }
}

void View::SwapInSnapshot(std::vector<Change>& changes) {
  std::vector<std::string> gone;
  store_.Scan("", "", [&](const store::ObjectPtr& object) {
    if (snapshot_->Find(object->key()) == nullptr)
      gone.emplace_back(object->key());
    return true;
  });
  for (const std::string& key : gone) Set(key, nullptr, changes);
  snapshot_->Scan("", "", [&](const store::ObjectPtr& object) {
    mutex_.AssertHeld();
    Set(std::string(object->key()), object, changes);
    return true;
  });
  snapshot_.reset();
  // Our writes belong to a history that is no more.
  if (std::exchange(restored_, false)) {
    for (auto& [key, overlay] : overlays_) {
      overlay.revision = 0;
      overlay.deleted_uid.clear();
    }
  }
}

void View::RetireOverlays(std::vector<Change>& changes) {
  for (auto it = overlays_.begin(); it != overlays_.end();) {
    const auto& [key, overlay] = *it;
    store::ObjectPtr stored =
        overlay.revision > revision_ ? nullptr : store_.Find(key);
    if (overlay.revision > revision_ ||
        (stored && stored->uid() == overlay.deleted_uid)) {
      ++it;
      continue;
    }
    const bool ours = stored && overlay.object &&
                      stored->revision() == overlay.object->revision();
    if (options_.shared && (overlay.before || stored))
      changes.push_back({overlay.before, stored});
    if (!ours && stored != overlay.object)
      changes.push_back({overlay.object, std::move(stored)});
    it = overlays_.erase(it);
  }
}

store::ObjectPtr View::Visible(std::string_view key) const {
  const auto overlay = overlays_.find(key);
  return overlay == overlays_.end() ? store_.Find(key) : overlay->second.object;
}

void View::Wrote(const store::Header& object) {
  const absl::MutexLock lock(mutex_);
  if (object.revision <= revision_) return;
  const auto [slot, first] =
      overlays_.try_emplace(store::KeyOf(object.ns, object.name));
  Overlay& overlay = slot->second;
  if (object.revision <= overlay.revision) return;
  overlay = {
      .object = std::make_shared<store::Object>(object, object.text, nullptr),
      .revision = object.revision,
      .before = first ? store_.Find(slot->first) : overlay.before};
}

void View::Deleted(const std::string& key, std::string_view uid) {
  const absl::MutexLock lock(mutex_);
  const store::ObjectPtr visible = Visible(key);
  if (visible && visible->uid() == uid) {
    overlays_[key] = {nullptr, visible->revision(), std::string(uid)};
  }
}

absl::Status View::health() const {
  const absl::ReaderMutexLock lock(mutex_);
  return health_;
}

void View::AwaitStart(absl::Duration patience) const {
  const auto started = [this] {
    mutex_.AssertReaderHeld();
    return health_.ok() || ReasonOf(health_) != Reason::kStarting;
  };
  const absl::ReaderMutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&started), patience);
}

KindFacts View::facts() const {
  const absl::ReaderMutexLock lock(mutex_);
  return facts_;
}

size_t View::size() const {
  const absl::ReaderMutexLock lock(mutex_);
  size_t count = store_.size();
  for (const auto& [key, overlay] : overlays_) {
    count += overlay.object == nullptr ? 0 : 1;
    count -= store_.Find(key) == nullptr ? 0 : 1;
  }
  return count;
}

store::ObjectPtr View::Find(std::string_view key) const {
  const absl::ReaderMutexLock lock(mutex_);
  return Visible(key);
}

std::vector<store::ObjectPtr> View::WithOverlays(
    std::vector<store::ObjectPtr> stored,
    absl::FunctionRef<bool(const store::Object&)> wanted) const {
  if (overlays_.empty()) return stored;
  std::erase_if(stored, [this](const store::ObjectPtr& object) {
    mutex_.AssertReaderHeld();
    return overlays_.contains(object->key());
  });
  for (const auto& [key, overlay] : overlays_) {
    if (overlay.object && wanted(*overlay.object))
      stored.push_back(overlay.object);
  }
  std::ranges::sort(stored, {}, &store::Object::key);
  return stored;
}

std::vector<store::ObjectPtr> View::InNamespace(std::string_view ns) const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<store::ObjectPtr> objects;
  store_.Scan(ns, "", [&](const store::ObjectPtr& object) {
    objects.push_back(object);
    return true;
  });
  return WithOverlays(std::move(objects), [&](const store::Object& object) {
    return ns.empty() || object.ns() == ns;
  });
}

std::vector<store::ObjectPtr> View::InGroup(const std::string& group) const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<store::ObjectPtr> objects;
  for (auto it = groups_.lower_bound({group, ""});
       it != groups_.end() && it->first == group; ++it) {
    objects.push_back(store_.Find(it->second));
  }
  return WithOverlays(std::move(objects), [&](const store::Object& object) {
    return options_.group_of(object) == group;
  });
}

}  // namespace trimtab::engine
