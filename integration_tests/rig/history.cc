#include "integration_tests/rig/history.h"

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"
#include "libs/store/object.h"

namespace trimtab::rig {
namespace {

void AddVersion(const std::string& text, Versions& versions) {
  const auto header = store::Header::Scan(text).value();
  versions[store::KeyOf(header.ns, header.name)] =
      absl::StrCat(header.uid, "@", header.resource_version);
}

api::WatchRequest RequestFor(const api::Query& query) {
  api::WatchRequest request;
  *request.mutable_query() = query;
  return request;
}

}  // namespace

Versions FreshList(const api::Query& query) {
  api::ListRequest request;
  *request.mutable_query() = query;
  Versions versions;
  const absl::Status status =
      cluster::ListAll(Admin(), request, {}, [&](const std::string& text) {
        AddVersion(text, versions);
        return absl::OkStatus();
      });
  if (!status.ok()) versions["error"] = status.ToString();
  return versions;
}

History::History(std::unique_ptr<cluster::Cluster> cluster,
                 api::WatchRequest request)
    : cluster_(std::move(cluster)),
      request_(std::move(request)),
      token_(request_.resume_token()) {
  Start();
}

History::History(std::unique_ptr<cluster::Cluster> cluster,
                 const api::Query& query)
    : History(std::move(cluster), RequestFor(query)) {}

History::~History() { SetPaused(false); }

void History::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    api::WatchRequest request = request_;
    {
      const absl::MutexLock lock(mutex_);
      request.set_resume_token(token_);
    }
    const absl::Status status =
        cluster_->Watch(request, stop, [this](api::WatchResponse& message) {
          const absl::MutexLock lock(mutex_, absl::Condition(&reading_));
          Read(message);
        });
    const absl::MutexLock lock(mutex_);
    if (!stop.stop_requested()) error_ = status;
    state_.clear();
  });
}

void History::SetPaused(bool paused) {
  const absl::MutexLock lock(mutex_);
  reading_ = !paused;
}

void History::MoveTo(std::unique_ptr<cluster::Cluster> cluster) {
  SetPaused(false);
  thread_ = {};
  cluster_ = std::move(cluster);
  Start();
}

void History::Read(const api::WatchResponse& message) {
  token_ = message.resume_token();
  largest_message_ = std::max(largest_message_, message.ByteSizeLong());
  state_ = api::WatchResponse::State_Name(message.state());
  if (!message.message().empty())
    absl::StrAppend(&state_, ": ", message.message());
  if (message.start_over() != api::WatchResponse::START_OVER_UNSPECIFIED) {
    log_.emplace_back(api::WatchResponse::StartOver_Name(message.start_over()));
    snapshot_.emplace();
    if (message.start_over() == api::WatchResponse::START_OVER_RESTORED)
      newest_.clear();
  }
  for (const api::Event& event : message.events()) Replay(event);
  if (!message.synced()) return;
  log_.emplace_back("SYNCED");
  if (snapshot_) objects_ = *std::exchange(snapshot_, std::nullopt);
}

void History::Replay(const api::Event& event) {
  const std::string key = store::KeyOf(event.namespace_(), event.name());
  const auto header = store::Header::Scan(event.object()).value();
  auto& objects = snapshot_ ? *snapshot_ : objects_;
  log_.push_back(absl::StrCat(api::Event::Type_Name(event.type()).substr(5),
                              " ", event.name()));
  const bool added = event.type() == api::Event::TYPE_ADDED;
  EXPECT_TRUE(added || !snapshot_) << log_.back() << " in a snapshot";
  ASSERT_EQ(objects.contains(key), !added) << log_.back();
  EXPECT_GE(header.revision, newest_[key])
      << log_.back() << " goes back in time";
  newest_[key] = header.revision;
  EXPECT_TRUE(added || store::Header::Scan(objects[key])->uid == header.uid)
      << log_.back() << " changes the UID";
  if (added || event.type() == api::Event::TYPE_MODIFIED) {
    objects[key] = event.object();
  } else {
    objects.erase(key);
  }
}

Versions History::view() const {
  const absl::MutexLock lock(mutex_);
  Versions versions;
  for (const auto& [key, text] : objects_) AddVersion(text, versions);
  return versions;
}

std::string History::Object(const std::string& key) const {
  const absl::MutexLock lock(mutex_);
  return objects_.contains(key) ? objects_.at(key) : "";
}

std::vector<std::string> History::log() const {
  const absl::MutexLock lock(mutex_);
  return log_;
}

std::string History::state() const {
  const absl::MutexLock lock(mutex_);
  return state_;
}

absl::Status History::error() const {
  const absl::MutexLock lock(mutex_);
  return error_;
}

size_t History::largest_message() const {
  const absl::MutexLock lock(mutex_);
  return largest_message_;
}

bool History::Current() const {
  {
    const absl::MutexLock lock(mutex_);
    if (state_ != "STATE_SERVING" || snapshot_) return false;
  }
  return view() == FreshList(request_.query());
}

}  // namespace trimtab::rig
