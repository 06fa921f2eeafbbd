#include "services/gateway/watch_stream.h"

#include <memory>
#include <optional>

#include "absl/status/status_macros.h"
#include "libs/os/wait.h"
#include "libs/serving/stream.h"

namespace trimtab::gateway {
namespace {

// A member's site is replaced when its credentials change, and must outlive
// what subscribes to it.
struct Subscription {
  std::shared_ptr<Site> site;
  std::unique_ptr<cluster::DirectCluster::Subscription> feed;
};

constexpr size_t kSmallMessageBytes = size_t{64} << 10;

class WatchStream : public serving::Stream<v1::WatchResponse> {
 public:
  WatchStream(serving::Service& service, Sites& sites, Gatekeeper& gatekeeper,
              std::string token, v1::WatchRequest request)
      : Stream(service, "Watch"),
        sites_(sites),
        gatekeeper_(gatekeeper),
        token_(std::move(token)),
        request_(std::move(request)),
        resume_token_(request_.resume_token()) {}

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

  absl::StatusOr<std::shared_ptr<Site>> Authorize(
      const kube::ServiceAccount& caller) {
    ABSL_ASSIGN_OR_RETURN(const kube::ServiceAccount actor,
                          gatekeeper_.Actor(caller, request_.act_as()));
    ABSL_ASSIGN_OR_RETURN(const auto site,
                          sites_.Visit(request_.cluster(), actor));
    for (const char* verb : {"list", "watch"}) {
      ABSL_RETURN_IF_ERROR(
          Gatekeeper::MayQuery(*site, actor, verb, request_.query(), stop()));
    }
    return site->shared_from_this();
  }

  absl::StatusOr<absl::Duration> Review() override {
    const auto caller = Admit();
    const absl::StatusOr<std::shared_ptr<Site>> site =
        caller.ok() ? Authorize(*caller) : caller.status();
    absl::Status verdict = site.status();
    if (cluster::IsFinal(verdict) ||
        (!caller.ok() && !(admitted_ && absl::IsUnavailable(verdict)))) {
      return verdict;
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
    if (absl::IsPermissionDenied(verdict) || IsRetired()) Swap(nullptr);
    if (!verdict.ok()) return std::min(period, absl::Seconds(1));
    ABSL_RETURN_IF_ERROR(Subscribe(*site));
    return period;
  }

  bool IsRetired() {
    const absl::MutexLock lock(mutex_);
    return subscription_ != nullptr && subscription_->site->retired();
  }

  absl::Status Subscribe(const std::shared_ptr<Site>& site) {
    v1::WatchRequest request = request_;
    {
      const absl::MutexLock lock(mutex_);
      if (subscription_ != nullptr) return absl::OkStatus();
      request.set_resume_token(resume_token_);
    }
    ABSL_ASSIGN_OR_RETURN(
        auto feed, site->cluster().Subscribe(request, [this] { Pump(); }));
    Swap(std::make_unique<Subscription>(site, std::move(feed)));
    return absl::OkStatus();
  }

  // Whichever subscription is left over goes outside the lock, since it waits
  // for a running Pump.
  void Swap(std::unique_ptr<Subscription> subscription) {
    const absl::MutexLock lock(mutex_);
    if (subscription != nullptr && end_) return;
    subscription_.swap(subscription);
    cache_state_.reset();
  }

  void Close() override { Swap(nullptr); }

  bool Next(v1::WatchResponse& message) override
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (verdict_.ok()) {
      if (subscription_ == nullptr || os::Monotonic() > allowed_until_)
        return false;
      if (pacing_) return false;
      auto polled = subscription_->feed->Poll();
      if (!polled.ok()) {
        end_ = polled.status();
        return false;
      }
      if (*polled) {
        message = **std::move(polled);
        cache_state_.emplace().set_state(message.state());
        cache_state_->set_message(message.message());
        if (!message.resume_token().empty())
          resume_token_ = message.resume_token();
        told_verdict_ = verdict_;
        // A full message may have a backlog behind it.
        if (request_.pace_milliseconds() > 0 && !message.synced() &&
            message.events_size() > 0 &&
            message.ByteSizeLong() < kSmallMessageBytes &&
            message.revision() != 0) {
          Pace();
        }
        return true;
      }
      if (!cache_state_) return false;
    }
    if (told_verdict_ == verdict_) return false;
    told_verdict_ = verdict_;
    message = verdict_.ok() ? *cache_state_ : cluster::StateMessage(verdict_);
    message.set_resume_token(resume_token_);
    return true;
  }

  void Pace() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    pacing_ = true;
    After(absl::Milliseconds(request_.pace_milliseconds()), [this] {
      {
        const absl::MutexLock lock(mutex_);
        pacing_ = false;
      }
      Pump();
    });
  }

  Sites& sites_;
  Gatekeeper& gatekeeper_;
  const std::string token_;
  const v1::WatchRequest request_;

  bool admitted_ = false;  // For Review alone.

  std::string resume_token_ ABSL_GUARDED_BY(mutex_);
  absl::Status verdict_ ABSL_GUARDED_BY(mutex_);
  absl::Status told_verdict_ ABSL_GUARDED_BY(mutex_);
  absl::Time allowed_until_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::WatchResponse> cache_state_ ABSL_GUARDED_BY(mutex_);
  bool pacing_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<Subscription> subscription_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

grpc::ServerWriteReactor<v1::WatchResponse>* StartWatchStream(
    serving::Service& service, Sites& sites, Gatekeeper& gatekeeper,
    std::string token, v1::WatchRequest request) {
  return std::make_shared<WatchStream>(service, sites, gatekeeper,
                                       std::move(token), std::move(request))
      ->Start();
}

}  // namespace trimtab::gateway
