#include "libs/serving/rate_limits.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace trimtab::serving {

absl::StatusOr<absl::Duration> RateLimits::Book(const std::string& identity,
                                                int count, int rate,
                                                absl::Time now,
                                                absl::Duration patience) {
  const absl::MutexLock lock(mutex_);
  if (now > swept_at_ + absl::Minutes(1)) {
    swept_at_ = now;
    absl::erase_if(buckets_, [&](const auto& entry) {
      return entry.second.full_at < now;
    });
  }
  Bucket& bucket = buckets_[identity];
  while (!bucket.waiting.empty() && bucket.waiting.front() <= now) {
    bucket.waiting.pop_front();
  }
  bucket.full_at = std::max(bucket.full_at, now);
  const absl::Duration wait =
      std::max(bucket.full_at - absl::Seconds(2) - now, absl::ZeroDuration());
  if (wait > patience || bucket.waiting.size() >= kMaxWaiting) {
    return absl::ResourceExhaustedError(absl::StrCat(
        identity, " is far past its limit of ", rate, " a second"));
  }
  bucket.full_at += absl::Seconds(count) / rate;
  if (wait > absl::ZeroDuration()) bucket.waiting.push_back(now + wait);
  return wait;
}

}  // namespace trimtab::serving
