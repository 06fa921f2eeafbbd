#include "services/federation/record_stream.h"

#include <atomic>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/cluster/remote.h"
#include "libs/serving/stream.h"

namespace trimtab::federation {
namespace {

namespace api = cluster::api;

// Each has a thread.
constexpr int kMaxStreams = 512;
std::atomic<int> open_streams = 0;

v1::WatchResponse Translate(const api::WatchResponse& source) {
  v1::WatchResponse message;
  message.set_trouble(source.message());
  message.set_start_over(source.start_over() !=
                         api::WatchResponse::START_OVER_UNSPECIFIED);
  for (const api::Event& each : source.events()) {
    v1::Event& event = *message.add_events();
    *event.mutable_record() =
        ReadRecord(json::Parse(each.object()).value_or(nullptr));
    event.set_deleted(each.type() == api::Event::TYPE_DELETED ||
                      each.type() == api::Event::TYPE_LEFT);
  }
  message.set_synced(source.synced());
  message.set_resume_token(source.resume_token());
  return message;
}

// Relays the gateway's stream one message at a time, so that the gateway's
// budget for a slow subscriber applies.
class RecordStream : public serving::Stream<v1::WatchResponse> {
 public:
  RecordStream(const Context& context, std::string token,
               v1::WatchRequest request)
      : Stream(context.service, "Watch"),
        token_(std::move(token)),
        request_(std::move(request)),
        hub_(cluster::ThroughGateway(context.gateway,
                                     [this] { return token_; })) {}
  ~RecordStream() override { --open_streams; }

 private:
  absl::StatusOr<absl::Duration> Review() override {
    ABSL_ASSIGN_OR_RETURN(const kube::ServiceAccount caller,
                          service_.dispatcher().Authenticate(token_));
    if (request_.api_version().empty() || request_.kind().empty() ||
        (request_.cluster_scoped() && !request_.namespace_().empty())) {
      return absl::InvalidArgumentError(
          "a watch needs an api_version and a kind and, if that is "
          "cluster-scoped, no namespace");
    }
    for (const char* verb : {"list", "watch"}) {
      ABSL_RETURN_IF_ERROR(service_.reviews().Authorize(
          caller, RecordAccess(verb, request_.cluster_scoped(),
                               request_.namespace_())));
    }
    if (!has_room_)
      return absl::ResourceExhaustedError("this replica has 512 watches open");
    const absl::MutexLock lock(mutex_);
    if (!end_ && !relay_.joinable()) relay_ = std::jthread([this] { Relay(); });
    return service_.options().review_period;
  }

  void Relay() {
    api::WatchRequest request;
    api::Query& query = *request.mutable_query();
    const engine::Kind kind = RecordKind(request_.cluster_scoped());
    *query.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    query.set_namespace_(request_.namespace_());
    query.set_label_selector(
        absl::StrCat(kVersionsOfLabel, "=",
                     KindLabel({request_.api_version(), request_.kind()})));
    request.set_resume_token(request_.resume_token());
    const auto has_room = [this] {
      mutex_.AssertReaderHeld();
      return !next_ || end_;
    };
    const absl::Status status = hub_->Watch(
        request, closing_.get_token(), [&](api::WatchResponse& source) {
          v1::WatchResponse message = Translate(source);
          {
            const absl::MutexLock lock(mutex_, absl::Condition(&has_room));
            next_ = std::move(message);
          }
          Pump();
        });
    {
      const absl::MutexLock lock(mutex_);
      if (!end_) end_ = status;
    }
    Pump();
  }

  bool Next(v1::WatchResponse& message) override
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!next_) return false;
    message = *std::exchange(next_, std::nullopt);
    return true;
  }

  void Close() override {
    closing_.request_stop();
    std::jthread relay;  // Joined outside the lock.
    const absl::MutexLock lock(mutex_);
    relay.swap(relay_);
  }

  const bool has_room_ = ++open_streams <= kMaxStreams;
  const std::string token_;
  const v1::WatchRequest request_;
  const std::unique_ptr<cluster::Cluster> hub_;
  std::stop_source closing_;
  std::optional<v1::WatchResponse> next_ ABSL_GUARDED_BY(mutex_);
  std::jthread relay_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

kube::Access RecordAccess(std::string verb, bool cluster_scoped,
                          std::string ns) {
  return {.verb = std::move(verb),
          .group = "trimtab.io",
          .resource = cluster_scoped ? "clusterpropagatedversions"
                                     : "propagatedversions",
          .ns = std::move(ns)};
}

grpc::ServerWriteReactor<v1::WatchResponse>* StartRecordStream(
    const Context& context, std::string token, v1::WatchRequest request) {
  return std::make_shared<RecordStream>(context, std::move(token),
                                        std::move(request))
      ->Start();
}

}  // namespace trimtab::federation
