#include "cli/progress.h"

#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/status.h"
#include "libs/os/wait.h"

namespace trimtab::cli {

void ProgressOptions::AddTo(serving::Flags& flags) {
  flags.Add("--no-wait", no_wait, "Only make the request");
  flags.Add("--timeout", timeout,
            "Stop waiting after this long; the request stands");
}

absl::StatusOr<json::Value> Follow(
    Session& session, const json::Value& object, const ProgressOptions& options,
    absl::FunctionRef<absl::StatusOr<Progress>(const json::Value&)> judge) {
  const engine::ObjectId id = engine::ObjectId::Of(object);
  const absl::Time start = os::Monotonic();
  std::ostream& out =
      session.options().output == "json" ? std::cerr : std::cout;
  for (std::string shown;;) {
    absl::StatusOr<json::Value> now =
        session.Get(engine::Kind::Of(object), id.ns, id.name);
    Progress progress{absl::StrCat(now.status().message())};
    if (!absl::IsUnavailable(now.status())) {
      if (!now.ok() || options.no_wait) return now;
      ABSL_ASSIGN_OR_RETURN(progress, judge(*now));
    }
    if (std::exchange(shown, progress.line) != progress.line) {
      out << absl::FormatTime("%H:%M:%S ", absl::Now(), absl::LocalTimeZone())
          << Printable(shown) << "\n"
          << std::flush;
    }
    if (progress.done) return now;
    const absl::Duration waited = os::Monotonic() - start;
    if (waited > options.timeout)
      return absl::DeadlineExceededError(
          "it is not done yet, and goes on by itself: " + Printable(shown));
    absl::SleepFor(
        std::clamp(waited / 20, absl::Milliseconds(50), absl::Seconds(2)));
  }
}

std::string Relative(absl::Time time) {
  const absl::Duration span = absl::AbsDuration(time - absl::Now());
  const std::string length =
      span > absl::Hours(48)
          ? absl::StrCat(span / absl::Hours(24), " days")
          : absl::FormatDuration(absl::Trunc(span, span > absl::Hours(1)
                                                       ? absl::Minutes(1)
                                                       : absl::Seconds(1)));
  return absl::StrCat(engine::Timestamp(time), time > absl::Now()
                                                   ? " (in " + length + ")"
                                                   : " (" + length + " ago)");
}

}  // namespace trimtab::cli
