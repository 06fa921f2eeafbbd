#pragma once

#include <functional>

#include "integration_tests/rig/tap.h"

namespace trimtab::rig {

// Runs the orchestrator behind a tap for as long as it lives. The gateway must
// run.
class KillTrials {
 public:
  // Restarts the orchestrator if it has been killed. A flow calls it as it
  // waits.
  using Revive = std::function<void()>;

  KillTrials() { Restart(); }
  ~KillTrials();

  void Restart() const;

  // Kills the orchestrator at each write of `flow` in turn, before or after it
  // as the seed has it, or both in a full run. It ends with the first run that
  // needs fewer writes, which must be `at_least` so many.
  void KillAtEveryWrite(
      int at_least, const std::function<void(const Revive&)>& flow,
      const std::function<void()>& prepare = [] {});

 private:
  Tap tap_;
};

}  // namespace trimtab::rig
