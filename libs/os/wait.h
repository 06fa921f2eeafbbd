#pragma once

#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace trimtab::os {

// A clock for deadlines and ages: it never jumps, and it keeps counting while
// the machine is suspended. Its readings are not dates.
absl::Time Monotonic();

// Sleeps. Returns false, at once, when `stop` is requested.
bool Sleep(const std::stop_token& stop, absl::Duration duration);

// Calls `check` until it succeeds. After `timeout`, returns its last error.
absl::Status Eventually(absl::Duration timeout,
                        absl::FunctionRef<absl::Status()> check);

// The delay after `failures` failures in a row (from 1): `first`, doubling up
// to `most`, less a random fifth at most so that replicas spread out.
absl::Duration Backoff(int failures, absl::Duration first, absl::Duration most);

}  // namespace trimtab::os
