#include "libs/cluster/reflector.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "libs/json/scan.h"
#include "libs/os/wait.h"

namespace trimtab::cluster {
namespace {

constexpr size_t kPageSize = 500;
constexpr size_t kMaxEventBytes = size_t{64} << 20;

uint64_t RevisionOf(std::string_view resource_version) {
  uint64_t revision = 0;
  return absl::SimpleAtoi(resource_version, &revision) ? revision : 0;
}

// Garbage from upstream is an outage, not a fault in the subscriber's request.
template <typename T>
absl::StatusOr<T> Upstream(absl::StatusOr<T> parsed) {
  if (parsed.ok()) return parsed;
  return absl::UnavailableError(
      absl::StrCat("the API server's answer is ", parsed.status().message()));
}

}  // namespace

absl::StatusOr<Page> Page::Scan(std::string& body,
                                json::ArraySplitter& splitter) {
  Page page;
  ABSL_ASSIGN_OR_RETURN(const json::Members list,
                        Upstream(splitter.Split(body, "items", page.items)));
  ABSL_ASSIGN_OR_RETURN(const json::Members metadata,
                        Upstream(json::ScanObject(list.Find("metadata"))));
  page.resource_version = metadata.FindString("resourceVersion");
  page.next = json::ScalarText(metadata.Find("continue"));
  return page;
}

std::string Page::Complete(std::string_view item,
                           const kube::Resource& resource) {
  if (!item.starts_with(R"({"metadata":)")) return std::string(item);
  return absl::StrCat(R"({"kind":")", resource.kind, R"(","apiVersion":")",
                      resource.api_version, "\",", item.substr(1));
}

Reflector::Reflector(kube::Client& client, kube::Discovery& discovery,
                     Feed& feed, absl::Duration watch_period)
    : client_(client),
      discovery_(discovery),
      feed_(feed),
      watch_period_(watch_period),
      thread_([this](const std::stop_token& stop) { Loop(stop); }) {}

void Reflector::CatchUp() {
  const absl::MutexLock lock(mutex_);
  interrupt_.request_stop();
}

void Reflector::Loop(const std::stop_token& stop) {
  const api::Kind& kind = feed_.filter().query().kind();
  for (int failures = 0; !stop.stop_requested();) {
    absl::Status status = List(stop);
    const absl::Time listed = os::Monotonic();
    while (status.ok() &&
           !(feed_.Behind() && os::Monotonic() >= next_catch_up_)) {
      status = Watch(stop);
    }
    if (status.ok() || stop.stop_requested()) continue;

    // A change to a CRD ends its watches, too.
    discovery_.Forget(kind.api_version());
    if (absl::IsNotFound(status)) {
      const auto found = discovery_.Find(kind.api_version(), kind.kind(), stop);
      if (!found.ok()) status = found.status();
    }
    failures = os::Monotonic() - listed > absl::Seconds(10) ? 1 : failures + 1;
    // Lost history is routine: the list that follows mends it.
    if (!absl::IsOutOfRange(status) || failures > 3) {
      if (failures == 1)
        LOG(WARNING) << "watch " << kind.kind() << ": " << status.message();
      feed_.SetState(status);
    }
    // Waiting for a CRD costs the API server one small request each time.
    os::Sleep(
        stop,
        os::Backoff(failures, absl::Milliseconds(50),
                    absl::Seconds(absl::IsFailedPrecondition(status) ? 2 : 8)));
  }
}

absl::Status Reflector::List(const std::stop_token& stop) {
  const api::Kind& kind = feed_.filter().query().kind();
  ABSL_ASSIGN_OR_RETURN(resource_,
                        discovery_.Find(kind.api_version(), kind.kind(), stop));
  ABSL_ASSIGN_OR_RETURN(path_, feed_.filter().Path(*resource_));
  const absl::Time start = os::Monotonic();
  feed_.BeginList();
  std::vector<store::ObjectPtr> listed;
  // Smaller pages keep a second list's buffers below the size of the cache.
  const size_t limit = listed_ == 0
                           ? kPageSize
                           : std::clamp<size_t>(listed_ / 40, 100, kPageSize);
  json::ArraySplitter splitter;
  std::string body;
  Page page;
  do {
    // With no resourceVersion, even a lagging API server gives current state.
    ABSL_ASSIGN_OR_RETURN(
        body, client_.Send(
                  {.path = absl::StrCat(path_, "&limit=", limit,
                                        "&continue=", kube::Escape(page.next)),
                   .timeout = watch_period_ * 2 + absl::Seconds(5),
                   .spare = &body},
                  stop));
    ABSL_ASSIGN_OR_RETURN(page, Page::Scan(body, splitter));
    for (const std::string_view item : page.items) {
      const std::string text = Page::Complete(item, *resource_);
      ABSL_ASSIGN_OR_RETURN(const store::Header header,
                            Upstream(store::Header::Scan(text)));
      // Sharing what has not changed keeps a second list almost free of memory.
      store::ObjectPtr held = feed_.Find(store::KeyOf(header.ns, header.name));
      listed.push_back(held && held->fingerprint() == header.Fingerprint()
                           ? std::move(held)
                           : packer_.Pack(header));
    }
  } while (!page.next.empty());

  std::ranges::sort(listed, {}, &store::Object::key);
  const uint64_t revision = RevisionOf(page.resource_version);
  std::vector<Change> changes = feed_.Compare(listed, revision);
  ABSL_RETURN_IF_ERROR(TellLeftFromDeleted(changes, stop));
  feed_.EndList(changes, revision);
  resource_version_ = page.resource_version;
  listed_ = listed.size();
  // Tokens from the future can keep a cache listing a tenth of the time at
  // most.
  next_catch_up_ = os::Monotonic() + (os::Monotonic() - start) * 9;
  return absl::OkStatus();
}

absl::Status Reflector::Watch(const std::stop_token& stop) {
  std::stop_source interrupt;
  {
    const absl::MutexLock lock(mutex_);
    interrupt_ = interrupt;
  }
  const std::stop_callback forward(stop, [&] { interrupt.request_stop(); });
  const absl::Time start = os::Monotonic();
  absl::Duration period = os::Backoff(1, watch_period_, watch_period_);
  if (feed_.Behind()) period = std::min(period, next_catch_up_ - start);
  period = std::max(absl::Ceil(period, absl::Seconds(1)), absl::Seconds(1));
  const absl::Duration limit = period + watch_period_ / 3;

  bool opened = false;
  const absl::Status status =
      client_.Stream({.path = absl::StrCat(
                          path_, "&watch=true&allowWatchBookmarks=true",
                          "&timeoutSeconds=", absl::ToInt64Seconds(period),
                          "&resourceVersion=", kube::Escape(resource_version_)),
                      .timeout = limit},
                     interrupt.get_token(), [&](std::string& buffer) {
                       if (!std::exchange(opened, true))
                         feed_.SetState(absl::OkStatus());
                       return Consume(buffer, stop);
                     });
  if (absl::IsCancelled(status) && !stop.stop_requested()) {
    return absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(status);
  const absl::Duration lasted = os::Monotonic() - start;
  return lasted >= period * 0.99 && lasted <= limit
             ? absl::OkStatus()
             : absl::OutOfRangeError("the API server keeps ending the watch");
}

absl::Status Reflector::Consume(std::string& buffer,
                                const std::stop_token& stop) {
  const size_t end = buffer.rfind('\n');
  if (end == std::string::npos) {
    return buffer.size() <= kMaxEventBytes
               ? absl::OkStatus()
               : absl::UnavailableError("a watch event is larger than 64 MiB");
  }
  std::vector<Change> changes;
  absl::flat_hash_map<std::string, store::ObjectPtr> latest;
  std::string_view version = resource_version_;
  absl::Status error;
  for (const std::string_view line : absl::StrSplit(
           std::string_view(buffer).substr(0, end), '\n', absl::SkipEmpty())) {
    ABSL_ASSIGN_OR_RETURN(const json::Members event,
                          Upstream(json::ScanObject(line)));
    const std::string_view type = event.FindString("type");
    const std::string_view text = event.Find("object");
    if (type == "ERROR") {
      const auto code = json::ScalarsAt(text, {"code"});
      error = kube::ErrorOf(
          code.empty() ? 500 : static_cast<int>(RevisionOf(code[0])), text);
      break;
    }
    ABSL_ASSIGN_OR_RETURN(const store::Header header,
                          Upstream(store::Header::Scan(text)));
    version = header.resource_version;
    if (type == "BOOKMARK") continue;

    const auto [slot, first] =
        latest.try_emplace(store::KeyOf(header.ns, header.name));
    store::ObjectPtr& held = slot->second;
    if (first) held = feed_.Find(slot->first);
    if (held && (type == "DELETED" || held->uid() != header.uid)) {
      changes.push_back({.before = std::exchange(held, nullptr),
                         .revision = header.revision});
    }
    if (type == "DELETED") continue;
    changes.push_back({held, packer_.Pack(header), false, header.revision});
    held = changes.back().after;
  }
  ABSL_RETURN_IF_ERROR(TellLeftFromDeleted(changes, stop));
  resource_version_ = std::string(version);
  feed_.Apply(changes, RevisionOf(resource_version_));
  buffer.erase(0, end + 1);
  return error;
}

// The API server says DELETED for both, so ask whether the object still exists.
absl::Status Reflector::TellLeftFromDeleted(std::vector<Change>& changes,
                                            const std::stop_token& stop) {
  if (!feed_.filter().CanBeLeft()) return absl::OkStatus();
  constexpr size_t kAtOnce = 64;
  for (auto next = changes.begin(); next != changes.end();) {
    std::vector<Change*> gone;
    std::vector<kube::Request> requests;
    for (; next != changes.end() && gone.size() < kAtOnce; ++next) {
      if (next->after) continue;
      ABSL_ASSIGN_OR_RETURN(
          std::string path,
          Upstream(resource_->Path(next->before->ns(), next->before->name())));
      gone.push_back(&*next);
      requests.push_back(
          {.path = std::move(path),
           .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;"
                     "v=v1,application/json",
           .timeout = watch_period_});
    }
    const auto bodies = client_.SendAll(requests, stop);
    for (size_t i = 0; i < gone.size(); ++i) {
      if (absl::IsNotFound(bodies[i].status())) continue;
      ABSL_RETURN_IF_ERROR(bodies[i].status());
      ABSL_ASSIGN_OR_RETURN(const store::Header header,
                            Upstream(store::Header::Scan(*bodies[i])));
      gone[i]->left = header.uid == gone[i]->before->uid();
    }
  }
  return absl::OkStatus();
}

}  // namespace trimtab::cluster
