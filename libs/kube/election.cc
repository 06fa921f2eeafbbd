#include "libs/kube/election.h"

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/json/json.h"
#include "libs/os/wait.h"

namespace trimtab::kube {
namespace {

std::string MicroTime() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(),
                          absl::UTCTimeZone());
}

std::string_view HolderOf(const json::Value& lease) {
  return json::StringAt(lease, {"spec", "holderIdentity"});
}

}  // namespace

Election::Election(Client& client, Options options,
                   std::function<void(bool)> on_change)
    : client_(client),
      options_(std::move(options)),
      collection_(absl::StrCat("/apis/coordination.k8s.io/v1/namespaces/",
                               Escape(options_.ns), "/leases")),
      on_change_(std::move(on_change)),
      thread_([this](const std::stop_token& stop) { Loop(stop); }) {}

Election::~Election() {
  thread_.request_stop();
  thread_.join();
  Release();
}

bool Election::leading() const {
  const absl::ReaderMutexLock lock(mutex_);
  return os::Monotonic() < leading_until_;
}

std::string Election::OtherLeader() const {
  const absl::ReaderMutexLock lock(mutex_);
  return other_leader_;
}

// A leader must get back to Loop when its term ends, to have its writes
// cancelled.
absl::Duration Election::Patience() const {
  const absl::ReaderMutexLock lock(mutex_);
  const absl::Duration left = leading_until_ - os::Monotonic();
  return left > absl::ZeroDuration() ? std::min(left, options_.duration / 3)
                                     : options_.duration / 6;
}

absl::Status Election::Campaign(const std::stop_token& stop) {
  Request request{.path = collection_ + "/" + Escape(options_.name),
                  .timeout = Patience()};
  const auto stored = client_.Send(request, stop);
  json::Value lease;
  if (absl::IsNotFound(stored.status())) {
    json::Ensure(lease, {"metadata", "name"}) = options_.name;
  } else {
    ABSL_RETURN_IF_ERROR(stored.status());
    ABSL_ASSIGN_OR_RETURN(lease, json::Parse(*stored));
  }
  const absl::Time now = os::Monotonic();
  const std::string_view version =
      json::StringAt(lease, {"metadata", "resourceVersion"});
  const bool ours = HolderOf(lease) == options_.identity;
  if (stored.ok() && version != seen_version_) {
    seen_version_ = version;
    seen_at_ = now;
  }
  const bool other = !ours && !HolderOf(lease).empty();
  {
    const absl::MutexLock lock(mutex_);
    if (other) leading_until_ = absl::InfinitePast();
    other_leader_ = other ? json::StringAt(lease, {"metadata", "annotations",
                                                   kAddressAnnotation})
                          : "";
  }
  // A Lease that was deleted may still have a holder who does not know it.
  const bool taken =
      other || (!stored.ok() && !seen_version_.empty() && !leading());
  const absl::Duration term =
      absl::Seconds(json::IntAt(lease, {"spec", "leaseDurationSeconds"},
                                absl::ToInt64Seconds(options_.duration)));
  if (taken && now < seen_at_ + term) return absl::OkStatus();

  json::Value& spec = json::Ensure(lease, {"spec"});
  if (!ours) {
    json::Ensure(spec, {"acquireTime"}) = MicroTime();
    const int64_t transitions = json::IntAt(spec, {"leaseTransitions"}, -1);
    json::Ensure(spec, {"leaseTransitions"}) = transitions + 1;
  }
  json::Ensure(spec, {"holderIdentity"}) = options_.identity;
  json::Ensure(spec, {"renewTime"}) = MicroTime();
  json::Ensure(spec, {"leaseDurationSeconds"}) =
      absl::ToInt64Seconds(absl::Ceil(options_.duration, absl::Seconds(1)));
  json::Ensure(lease, {"metadata", "annotations", kAddressAnnotation}) =
      options_.address;
  request.method = stored.ok() ? "PUT" : "POST";
  if (!stored.ok()) request.path = collection_;
  request.body = json::Serialize(lease);
  request.timeout = Patience();
  ABSL_RETURN_IF_ERROR(client_.Send(request, stop).status());

  const absl::MutexLock lock(mutex_);
  leading_until_ = now + options_.duration * 2 / 3;
  other_leader_.clear();
  return absl::OkStatus();
}

void Election::Release() {
  {
    const absl::MutexLock lock(mutex_);
    leading_until_ = absl::InfinitePast();
  }
  const json::Array patch = {
      {{"op", "test"},
       {"path", "/spec/holderIdentity"},
       {"value", options_.identity}},
      {{"op", "remove"}, {"path", "/spec/holderIdentity"}}};
  // It fails if the Lease is another's, and otherwise the Lease just expires.
  client_
      .Send({.method = "PATCH",
             .path = collection_ + "/" + Escape(options_.name),
             .body = json::Serialize(patch),
             .content_type = "application/json-patch+json",
             .timeout = absl::Seconds(2)})
      .IgnoreError();
}

void Election::Loop(const std::stop_token& stop) {
  bool announced = false;
  const auto announce = [&] {
    if (leading() == announced) return;
    announced = !announced;
    LOG(INFO) << (announced ? "leading" : "no longer leading")
              << ", with the Lease " << options_.name;
    on_change_(announced);
  };
  // A standby looks often, because that bounds the time of a hand-over.
  do {
    announce();  // A term that ran out is over, even if it is won back below.
    const absl::Status status = Campaign(stop);
    if (!status.ok() && !absl::IsCancelled(status) &&
        !absl::IsAborted(status) && !absl::IsAlreadyExists(status)) {
      LOG_EVERY_N_SEC(WARNING, 30)
          << "Lease " << options_.name << ": " << status.message();
    }
    announce();
  } while (os::Sleep(stop, options_.duration / (announced ? 6 : 30)));
}

}  // namespace trimtab::kube
