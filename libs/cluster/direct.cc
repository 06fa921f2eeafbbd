#include "libs/cluster/direct.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/cluster/membership.h"
#include "libs/cluster/reflector.h"
#include "libs/cluster/writes.h"
#include "libs/kube/names.h"

namespace trimtab::cluster {
namespace {

constexpr size_t kMaxPageBytes = size_t{48} << 20;

// A page token says where its list is read, so that all pages come from there.
constexpr std::string_view kLiveToken = "l";
constexpr std::string_view kCachedToken = "c";

api::ListResponse CachedPage(const std::vector<store::ObjectPtr>& objects,
                             const Filter& filter, size_t limit) {
  api::ListResponse response;
  size_t bytes = 0;
  for (const store::ObjectPtr& object : objects) {
    response.add_objects(filter.Render(object->Text()));
    bytes += object->text_size();
    if (bytes > kMaxPageBytes ||
        static_cast<size_t>(response.objects_size()) == limit) {
      response.set_next_page_token(absl::StrCat(kCachedToken, object->key()));
      break;
    }
  }
  return response;
}

}  // namespace

struct DirectCluster::Upstream {
  Upstream(Filter filter, FeedLimits limits)
      : feed(std::move(filter), limits) {}

  Feed feed;
  std::optional<Reflector> reflector;
};

DirectCluster::Subscription::~Subscription() { upstream_->feed.Leave(seat_); }

absl::StatusOr<std::optional<api::WatchResponse>>
DirectCluster::Subscription::Poll() {
  return upstream_->feed.Poll(seat_);
}

std::string DirectCluster::UserOf(const api::Account& account) const {
  if (account.name().empty()) return "";
  const kube::ServiceAccount named{account.namespace_(), account.name()};
  return options_.hub_name.empty() ? named.User()
                                   : UserOnMember(options_.hub_name, named);
}

std::vector<std::shared_ptr<DirectCluster::Upstream>> DirectCluster::Running() {
  std::vector<std::shared_ptr<Upstream>> running;
  const absl::MutexLock lock(mutex_);
  std::erase_if(upstreams_, [&](const std::weak_ptr<Upstream>& weak) {
    std::shared_ptr<Upstream> upstream = weak.lock();
    if (upstream == nullptr) return true;
    running.push_back(std::move(upstream));
    return false;
  });
  return running;
}

absl::StatusOr<std::unique_ptr<DirectCluster::Subscription>>
DirectCluster::Subscribe(const api::WatchRequest& request,
                         std::function<void()> on_ready) {
  ABSL_ASSIGN_OR_RETURN(Filter filter, Filter::Parse(request.query()));
  std::optional<Position> position;
  if (!request.resume_token().empty()) {
    ABSL_ASSIGN_OR_RETURN(position, Position::Parse(request.resume_token()));
  }
  // Declared first: dropping the last reference to a cache waits for its
  // thread.
  std::vector<std::shared_ptr<Upstream>> running;
  const absl::MutexLock joining(join_mutex_);
  running = Running();
  std::shared_ptr<Upstream> upstream;
  for (const std::shared_ptr<Upstream>& candidate : running) {
    const Feed& feed = candidate->feed;
    if (!feed.filter().Covers(filter)) continue;
    const bool exact = filter.Covers(feed.filter());
    if (exact || (upstream == nullptr && feed.WorthSharing()))
      upstream = candidate;
    if (exact) break;
  }
  if (upstream == nullptr) {
    if (running.size() >= options_.max_upstream_watches) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the limit of ", running.size(), " different watches is reached"));
    }
    upstream = std::make_shared<Upstream>(filter, options_.limits);
    const absl::MutexLock lock(mutex_);
    upstreams_.push_back(upstream);
  }
  Feed& feed = upstream->feed;
  const auto seat = feed.Join(std::move(filter), position, std::move(on_ready));
  if (!upstream->reflector) {
    upstream->reflector.emplace(client_, discovery_, feed,
                                options_.watch_period);
  } else if (feed.Behind()) {
    upstream->reflector->CatchUp();
  }
  return std::make_unique<Subscription>(std::move(upstream), seat);
}

absl::Status DirectCluster::Watch(const api::WatchRequest& request,
                                  const std::stop_token& stop,
                                  WatchHandler handle) {
  absl::Mutex mutex;
  bool ready = false;
  const auto wake = [&] {
    const absl::MutexLock lock(mutex);
    ready = true;
  };
  const std::stop_callback on_stop(stop, wake);
  ABSL_ASSIGN_OR_RETURN(const auto subscription, Subscribe(request, wake));
  while (!stop.stop_requested()) {
    ABSL_ASSIGN_OR_RETURN(auto message, subscription->Poll());
    if (message) {
      handle(*message);
      continue;
    }
    const absl::MutexLock lock(mutex, absl::Condition(&ready));
    ready = false;
  }
  return absl::CancelledError("the watch was stopped");
}

absl::StatusOr<std::shared_ptr<const kube::Resource>> DirectCluster::Resolve(
    const api::Kind& kind, const std::stop_token& stop) {
  return discovery_.Find(kind.api_version(), kind.kind(), stop);
}

std::shared_ptr<DirectCluster::Upstream> DirectCluster::ServingCache(
    const Filter& filter) {
  for (std::shared_ptr<Upstream>& upstream : Running()) {
    if (upstream->feed.filter().Covers(filter) && upstream->feed.Serving()) {
      return std::move(upstream);
    }
  }
  return nullptr;
}

absl::Status DirectCluster::Diagnose(const absl::Status& status,
                                     const api::Kind& kind,
                                     const std::stop_token& stop) {
  if (!absl::IsNotFound(status) ||
      absl::StrContains(status.message(), "\" not found")) {
    return status;
  }
  discovery_.Forget(kind.api_version());
  ABSL_RETURN_IF_ERROR(Resolve(kind, stop).status());
  return status;
}

absl::StatusOr<api::GetResponse> DirectCluster::Get(
    const api::GetRequest& request, const std::stop_token& stop) {
  if (request.name().empty()) {
    return absl::InvalidArgumentError("the request names no object");
  }
  ABSL_ASSIGN_OR_RETURN(const auto resource, Resolve(request.kind(), stop));
  ABSL_ASSIGN_OR_RETURN(std::string path,
                        resource->Path(request.namespace_(), request.name()));
  api::GetResponse response;
  if (request.allow_cached()) {
    api::Query query;
    *query.mutable_kind() = request.kind();
    query.set_namespace_(request.namespace_());
    ABSL_ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(query));
    if (const auto cache = ServingCache(filter)) {
      const store::ObjectPtr object =
          cache->feed.Find(store::KeyOf(request.namespace_(), request.name()));
      if (object == nullptr) {
        return absl::NotFoundError(absl::StrCat(
            resource->plural, " \"", request.name(), "\" not found"));
      }
      response.set_object(object->Text());
      return response;
    }
  }
  auto body = client_.Send(
      {.path = std::move(path), .impersonate = UserOf(request.act_as())}, stop);
  if (!body.ok()) return Diagnose(body.status(), request.kind(), stop);
  response.set_object(*std::move(body));
  return response;
}

absl::StatusOr<api::ListResponse> DirectCluster::List(
    const api::ListRequest& request, const std::stop_token& stop) {
  const api::Kind& kind = request.query().kind();
  ABSL_ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(request.query()));
  ABSL_ASSIGN_OR_RETURN(const auto resource, Resolve(kind, stop));
  ABSL_ASSIGN_OR_RETURN(const std::string path, filter.Path(*resource));
  json::Pointer indexed;
  if (request.has_index()) {
    ABSL_ASSIGN_OR_RETURN(indexed, json::ParsePointer(request.index().name()));
  }
  size_t limit =
      request.page_size() <= 0 ? 500 : std::min(request.page_size(), 5000);

  std::string_view token = request.page_token();
  const bool continues_cached = absl::ConsumePrefix(&token, kCachedToken);
  if (request.allow_cached() && (continues_cached || token.empty())) {
    if (const auto cache = ServingCache(filter)) {
      const auto objects =
          cache->feed.Select(filter, request.index(), token, limit);
      // With no room for another index, the API server can still answer.
      if (objects.ok()) return CachedPage(*objects, filter, limit);
    }
  }
  if (continues_cached) {
    return absl::OutOfRangeError("the page token has expired: list again");
  }
  if (!token.empty() && !absl::ConsumePrefix(&token, kLiveToken)) {
    return absl::InvalidArgumentError("the page token did not come from List");
  }

  absl::StatusOr<std::string> body;
  // Large objects must not add up to more than one message holds.
  do {
    body =
        client_.Send({.path = absl::StrCat(path, "&limit=", limit,
                                           "&continue=", kube::Escape(token)),
                      .impersonate = UserOf(request.act_as())},
                     stop);
    if (!body.ok()) return Diagnose(body.status(), kind, stop);
  } while (body->size() > kMaxPageBytes && (limit /= 4) > 0);
  json::ArraySplitter splitter;
  ABSL_ASSIGN_OR_RETURN(const Page page, Page::Scan(*body, splitter));
  api::ListResponse response;
  for (const std::string_view item : page.items) {
    if (indexed.empty() || absl::c_linear_search(json::ScalarsAt(item, indexed),
                                                 request.index().value())) {
      response.add_objects(filter.Render(Page::Complete(item, *resource)));
    }
  }
  if (!page.next.empty()) {
    response.set_next_page_token(absl::StrCat(kLiveToken, page.next));
  }
  return response;
}

absl::Status DirectCluster::DiagnoseWrite(const absl::Status& status,
                                          const api::Write& write,
                                          const api::Account& account,
                                          const std::stop_token& stop) {
  const std::string& uid = write.preconditions().uid();
  if (!absl::IsInvalidArgument(status) || uid.empty()) {
    return Diagnose(status, write.kind(), stop);
  }
  // A patch that meets another UID is called invalid, like any other mistake.
  api::GetRequest request;
  *request.mutable_kind() = write.kind();
  request.set_namespace_(write.namespace_());
  request.set_name(write.name());
  *request.mutable_act_as() = account;
  const auto live = Get(request, stop);
  if (absl::IsNotFound(live.status())) return live.status();
  if (live.ok() &&
      !absl::c_linear_search(
          json::ScalarsAt(live->object(), {"metadata", "uid"}), uid)) {
    return absl::AbortedError("the object has been replaced by a namesake");
  }
  return status;
}

absl::StatusOr<api::WriteResponse> DirectCluster::Write(
    const api::WriteRequest& request, const std::stop_token& stop) {
  if (request.writes_size() > kMaxWritesPerBatch) {
    return absl::InvalidArgumentError("a batch holds at most 256 writes");
  }
  api::WriteResponse response;
  std::vector<kube::Request> requests;
  std::vector<int> places;
  for (const api::Write& write : request.writes()) {
    const auto resource = Resolve(write.kind(), stop);
    // Otherwise each write would wait for the same outage in turn.
    if (absl::IsUnavailable(resource.status())) return resource.status();
    absl::StatusOr<kube::Request> http =
        resource.ok() ? RequestFor(write, **resource) : resource.status();
    if (http.ok()) {
      http->impersonate = UserOf(request.act_as());
      requests.push_back(*std::move(http));
      places.push_back(response.results_size());
      response.add_results();
    } else {
      *response.add_results() = ResultOf(write, http.status());
    }
  }
  auto bodies = client_.SendAll(requests, stop);
  for (size_t i = 0; i < bodies.size(); ++i) {
    const api::Write& write = request.writes(places[i]);
    if (!bodies[i].ok()) {
      bodies[i] =
          DiagnoseWrite(bodies[i].status(), write, request.act_as(), stop);
    }
    *response.mutable_results(places[i]) =
        ResultOf(write, std::move(bodies[i]));
  }
  return response;
}

absl::StatusOr<api::DescribeResponse> DirectCluster::Describe(
    const api::DescribeRequest& request, const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const auto resource, Resolve(request.kind(), stop));
  api::DescribeResponse response;
  response.set_resource(resource->plural);
  response.set_namespaced(resource->namespaced);
  response.mutable_subresources()->Assign(resource->subresources.begin(),
                                          resource->subresources.end());
  return response;
}

std::vector<FeedStatistics> DirectCluster::Statistics() {
  std::vector<FeedStatistics> all;
  for (const auto& upstream : Running()) {
    all.push_back(upstream->feed.Statistics());
  }
  return all;
}

}  // namespace trimtab::cluster
