#include "services/gateway/watch_stream.h"

#include <memory>
#include <optional>

#include "absl/status/status_macros.h"
#include "libs/os/wait.h"
#include "libs/serving/call.h"

namespace trimtab::gateway {
namespace {

using Subscription = cluster::DirectCluster::Subscription;

constexpr size_t kSmallMessageBytes = size_t{64} << 10;

class WatchStream : public grpc::ServerWriteReactor<v1::WatchResponse>,
                    public std::enable_shared_from_this<WatchStream> {
 public:
  WatchStream(serving::Service& service, cluster::DirectCluster& cluster,
              Gatekeeper& gatekeeper, std::string token,
              v1::WatchRequest request)
      : service_(service),
        cluster_(cluster),
        gatekeeper_(gatekeeper),
        token_(std::move(token)),
        request_(std::move(request)),
        resume_token_(request_.resume_token()) {}

  void Start() {
    self_ = shared_from_this();
    on_drain_.emplace(service_.draining(), [this] {
      End(absl::UnavailableError(
          "the gateway is shutting down: resume elsewhere"));
    });
    service_.executor().Post([self = self_] { self->Review(); });
  }

  void OnWriteDone(bool ok) override {
    {
      const absl::MutexLock lock(mutex_);
      writing_ = false;
      if (!ok && !end_) end_ = absl::CancelledError("");
    }
    Pump();
  }

  void OnCancel() override { End(absl::CancelledError("")); }

  void OnDone() override {
    // Leaving a cache may block, and this is gRPC's thread.
    service_.executor().Post([self = std::move(self_)] {
      self->on_drain_.reset();
      self->Swap(nullptr);
    });
  }

 private:
  // Nothing of the cluster may be told to a caller who fails this.
  absl::StatusOr<kube::ServiceAccount> Admit() {
    ABSL_ASSIGN_OR_RETURN(kube::ServiceAccount caller,
                          service_.dispatcher().Authenticate(token_));
    ABSL_RETURN_IF_ERROR(gatekeeper_.MayName(caller, request_.act_as()));
    if (request_.pace_milliseconds() > 1000)
      return absl::InvalidArgumentError("pace_milliseconds is at most 1,000");
    return caller;
  }

  absl::Status Authorize(const kube::ServiceAccount& caller) {
    ABSL_ASSIGN_OR_RETURN(const kube::ServiceAccount actor,
                          gatekeeper_.Actor(caller, request_.act_as()));
    for (const char* verb : {"list", "watch"}) {
      ABSL_RETURN_IF_ERROR(gatekeeper_.MayQuery(actor, verb, request_.query(),
                                                stop_.get_token()));
    }
    return absl::OkStatus();
  }

  // Runs on the executor, one at a time, for as long as the stream is open.
  void Review() {
    if (stop_.stop_requested()) return;
    const auto caller = Admit();
    const absl::Status verdict =
        caller.ok() ? Authorize(*caller) : caller.status();
    if (cluster::IsFinal(verdict) ||
        (!caller.ok() && !(admitted_ && absl::IsUnavailable(verdict)))) {
      End(verdict);
      return;
    }
    admitted_ = true;
    const absl::Duration period = service_.options().review_period;
    {
      const absl::MutexLock lock(mutex_);
      verdict_ = verdict;
      // A review that hangs must not extend the last one.
      allowed_until_ = os::Monotonic() + period * 2;
    }
    // An outage keeps the cache; a refusal must not.
    if (absl::IsPermissionDenied(verdict)) Swap(nullptr);
    if (verdict.ok()) Subscribe();
    Pump();
    service_.executor().PostAfter(
        verdict.ok() ? period : std::min(period, absl::Seconds(1)),
        [weak = weak_from_this()] {
          if (const auto self = weak.lock()) self->Review();
        });
  }

  void Subscribe() {
    v1::WatchRequest request = request_;
    {
      const absl::MutexLock lock(mutex_);
      if (subscription_ != nullptr) return;
      request.set_resume_token(resume_token_);
    }
    auto subscription = cluster_.Subscribe(request, [this] { Pump(); });
    if (subscription.ok()) {
      Swap(*std::move(subscription));
    } else {
      End(subscription.status());
    }
  }

  // Whichever subscription is left over goes outside the lock, since it waits
  // for a running Pump.
  void Swap(std::unique_ptr<Subscription> subscription) {
    const absl::MutexLock lock(mutex_);
    if (subscription != nullptr && end_) return;
    subscription_.swap(subscription);
    cache_state_.reset();
  }

  void End(const absl::Status& status) {
    stop_.request_stop();
    {
      const absl::MutexLock lock(mutex_);
      if (!end_) end_ = status;
    }
    Pump();
  }

  // Fills `message_`, or returns false.
  bool Next() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (verdict_.ok()) {
      if (subscription_ == nullptr || os::Monotonic() > allowed_until_)
        return false;
      if (pacing_) return false;
      auto polled = subscription_->Poll();
      if (!polled.ok()) {
        end_ = polled.status();
        return false;
      }
      if (*polled) {
        message_ = **std::move(polled);
        cache_state_.emplace().set_state(message_.state());
        cache_state_->set_message(message_.message());
        if (!message_.resume_token().empty())
          resume_token_ = message_.resume_token();
        told_verdict_ = verdict_;
        // A full message may have a backlog behind it.
        if (request_.pace_milliseconds() > 0 && !message_.synced() &&
            message_.events_size() > 0 &&
            message_.ByteSizeLong() < kSmallMessageBytes &&
            message_.revision() != 0) {
          Pace();
        }
        return true;
      }
      if (!cache_state_) return false;
    }
    if (told_verdict_ == verdict_) return false;
    told_verdict_ = verdict_;
    message_ = verdict_.ok() ? *cache_state_ : cluster::StateMessage(verdict_);
    message_.set_resume_token(resume_token_);
    return true;
  }

  void Pace() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    pacing_ = true;
    service_.executor().PostAfter(
        absl::Milliseconds(request_.pace_milliseconds()),
        [weak = weak_from_this()] {
          const auto self = weak.lock();
          if (self == nullptr) return;
          {
            const absl::MutexLock lock(self->mutex_);
            self->pacing_ = false;
          }
          self->Pump();
        });
  }

  // Starts the next write, or finishes, unless a write is outstanding.
  void Pump() {
    absl::ReleasableMutexLock lock(mutex_);
    if (writing_ || finished_) return;
    if (!end_ && Next()) {
      writing_ = true;
      lock.Release();
      StartWrite(&message_);
    } else if (end_) {
      finished_ = true;
      const absl::Status status = *end_;
      lock.Release();
      service_.dispatcher().Count("Watch", status);
      Finish(serving::ToGrpc(status));
    } else {
      message_ = {};  // An idle stream should not hold its last chunk.
    }
  }

  serving::Service& service_;
  cluster::DirectCluster& cluster_;
  Gatekeeper& gatekeeper_;
  const std::string token_;
  const v1::WatchRequest request_;

  std::shared_ptr<WatchStream> self_;
  std::stop_source stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_drain_;
  bool admitted_ = false;      // For Review alone.
  v1::WatchResponse message_;  // gRPC's while `writing_`.

  absl::Mutex mutex_;
  std::string resume_token_ ABSL_GUARDED_BY(mutex_);
  absl::Status verdict_ ABSL_GUARDED_BY(mutex_);
  absl::Status told_verdict_ ABSL_GUARDED_BY(mutex_);
  absl::Time allowed_until_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::WatchResponse> cache_state_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
  bool pacing_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<Subscription> subscription_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

grpc::ServerWriteReactor<v1::WatchResponse>* StartWatchStream(
    serving::Service& service, cluster::DirectCluster& cluster,
    Gatekeeper& gatekeeper, std::string token, v1::WatchRequest request) {
  const auto stream = std::make_shared<WatchStream>(
      service, cluster, gatekeeper, std::move(token), std::move(request));
  stream->Start();
  return stream.get();
}

}  // namespace trimtab::gateway
