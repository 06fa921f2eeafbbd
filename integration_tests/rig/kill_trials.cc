#include "integration_tests/rig/kill_trials.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"

namespace trimtab::rig {

KillTrials::~KillTrials() { TheFolder().Stop("orchestrator"); }

void KillTrials::Restart() const {
  KillLeader("orchestrator");
  StartService({.service = "orchestrator", .gateway = tap_.address()});
}

void KillTrials::KillAtEveryWrite(
    int at_least, const std::function<void(const Revive&)>& flow,
    const std::function<void()>& prepare) {
  std::mt19937 random(Seed());
  for (int nth = 1;; ++nth) {
    for (const bool after : FullRun() ? std::vector{false, true}
                                      : std::vector{random() % 2 == 0}) {
      SCOPED_TRACE(absl::StrCat(after ? "after" : "before", " write ", nth));
      ASSERT_NO_FATAL_FAILURE(prepare());
      tap_.KillAt("orchestrator", nth, after);
      bool revived = false;
      const auto revive = [&] {
        if (tap_.killed() && !std::exchange(revived, true)) Restart();
      };
      flow(revive);
      tap_.Disarm();
      revive();
      if (::testing::Test::HasFatalFailure()) return;
      if (revived) continue;
      EXPECT_GT(nth, at_least);
      return;
    }
  }
}

}  // namespace trimtab::rig
