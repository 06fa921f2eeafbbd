// One pass over one parent: gather, ask the reconciler, write.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "libs/engine/brake.h"
#include "libs/engine/needs.h"
#include "libs/engine/reconciler.h"
#include "libs/engine/views.h"
#include "libs/engine/writer.h"

namespace trimtab::engine {

// What a controller still does once it is on its way out.
enum class Retirement {
  kNone,
  kFinalizeOnly,  // Cleans up after parents that are deleted.
  kRelease,       // Removes its finalizers, with no cleanup.
};

// What a pass works with.
struct PassParts {
  const Spec& spec;
  Views& views;
  Outlook& outlook;
  Needs& needs;
  PruneBrake& brake;
  Reconciler& reconciler;
  Writer& writer;
  json::Arena& arena;
};

// What the controller knows of the parent's past.
struct PassHints {
  Retirement retirement = Retirement::kNone;
  // A child has gone since the last pass, perhaps because the parent has.
  bool child_gone = false;
  // The parent was seen with the finalizer "orphan".
  bool orphaning = false;
  // The view may show a deletion before its changes have been told.
  bool deletion_unheard = false;
  absl::Duration failing_for;
  int streak = 0;  // Passes in a row that wrote, since the last edit.
};

struct PassResult {
  // Why the parent is not ready. It holds no Secret's value.
  absl::Status problem;
  // The problem is a state that some change will end, not a failure to retry.
  bool waits = false;
  // It waits for a kind that cannot be watched.
  bool blocked = false;
  // The reconciler has not seen what the pass wrote.
  bool follow_up = false;
  absl::Duration requeue_after = absl::InfiniteDuration();

  std::string reply;  // In brief; empty if the reconciler was not asked.
  std::vector<std::string> waiting_for;
  std::vector<std::string> conflicts;
  std::vector<std::string> repairs;  // Of what others changed.
};

PassResult RunPass(const PassParts& parts, const PassHints& hints,
                   const store::Object& parent);

}  // namespace trimtab::engine
