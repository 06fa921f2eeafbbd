#include "libs/os/wait.h"

#include <algorithm>
#include <ctime>

#include "absl/random/random.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"

namespace trimtab::os {

absl::Time Monotonic() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return absl::TimeFromTimespec(now);
}

bool Sleep(const std::stop_token& stop, absl::Duration duration) {
  absl::Notification stopped;
  const std::stop_callback wake(stop, [&] { stopped.Notify(); });
  return !stopped.WaitForNotificationWithTimeout(duration);
}

absl::Status Eventually(absl::Duration timeout,
                        absl::FunctionRef<absl::Status()> check) {
  const absl::Time deadline = Monotonic() + timeout;
  for (int tries = 1;; ++tries) {
    absl::Status status = check();
    if (status.ok() || Monotonic() > deadline) return status;
    absl::SleepFor(
        Backoff(tries, absl::Milliseconds(5), absl::Milliseconds(100)));
  }
}

absl::Duration Backoff(int failures, absl::Duration first,
                       absl::Duration most) {
  thread_local absl::InsecureBitGen random;
  const int64_t factor = int64_t{1} << std::clamp(failures - 1, 0, 40);
  return std::min(first * factor, most) * absl::Uniform(random, 0.8, 1.0);
}

}  // namespace trimtab::os
