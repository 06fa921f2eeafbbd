#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "absl/synchronization/barrier.h"
#include "absl/synchronization/notification.h"
#include "libs/serving/executor.h"
#include "libs/serving/flags.h"
#include "libs/serving/metrics.h"

namespace trimtab::serving {
namespace {

using ::testing::HasSubstr;

// The value of --wait-time, or nothing if the command line is refused.
std::optional<absl::Duration> WaitTime(std::vector<const char*> arguments) {
  absl::Duration wait = absl::Seconds(1);
  Flags flags("test", "", true);
  flags.Add("--wait-time", wait, "");
  arguments.insert(arguments.begin(), "test");
  if (flags.Parse(static_cast<int>(arguments.size()), arguments.data())) {
    return std::nullopt;
  }
  return wait;
}

TEST(Flags, AFlagBeatsTheEnvironmentWhichBeatsTheDefault) {
  EXPECT_EQ(WaitTime({}), absl::Seconds(1));
  setenv("TRIMTAB_WAIT_TIME", "2s", 1);
  EXPECT_EQ(WaitTime({}), absl::Seconds(2));
  EXPECT_EQ(WaitTime({"--wait-time=3m"}), absl::Minutes(3));
  unsetenv("TRIMTAB_WAIT_TIME");
}

TEST(Flags, ABadValueIsAnErrorWhereverItComesFrom) {
  EXPECT_EQ(WaitTime({"--wait-time=0s"}), std::nullopt);
  setenv("TRIMTAB_WAIT_TIME", "soon", 1);
  EXPECT_EQ(WaitTime({}), std::nullopt);
  unsetenv("TRIMTAB_WAIT_TIME");
}

TEST(Executor, BlockedTasksDoNotHoldUpOthers) {
  absl::Barrier barrier(20);
  std::atomic<int> passed = 0;
  Executor executor(20);
  for (int i = 0; i < 20; ++i) {
    executor.Post([&] {
      barrier.Block();
      ++passed;
    });
  }
  executor.Drain();
  EXPECT_EQ(passed, 20);
}

TEST(Executor, RunsDueTimersAndDropsTheRest) {
  absl::Notification due;
  bool early = false;
  Executor executor(1);
  executor.PostAfter(absl::Hours(1), [&] { early = true; });
  executor.PostAfter(absl::Milliseconds(1), [&] { due.Notify(); });
  due.WaitForNotification();
  executor.Drain();
  EXPECT_FALSE(early);
}

TEST(Metrics, SamplesWithTheSameLabelsAddUp) {
  Metrics metrics;
  metrics.Add([](Samples& samples) {
    samples.Gauge("things", "Help.", {{"kind", "a\"b"}}, 2);
    samples.Gauge("things", "Help.", {{"kind", "a\"b"}}, 3);
  });
  EXPECT_THAT(metrics.Render(), HasSubstr("things{kind=\"a\\\"b\"} 5\n"));
}

}  // namespace
}  // namespace trimtab::serving
