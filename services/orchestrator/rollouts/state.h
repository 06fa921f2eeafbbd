// How far a Rollout has come. It is stored, so its JSON outlives a release.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "libs/json/json.h"

namespace trimtab::orchestrator::rollouts {

// A revision of the pod template, in the Deployment NAME-SLOT. Blue/green gives
// each revision a slot of its own; the other strategies update one in place.
struct Placement {
  int64_t revision = 0;
  int64_t slot = 0;
  std::string hash;
  // When one that retires goes, or when the next one must have been written.
  absl::Time until = absl::InfiniteFuture();
};

enum class Stage {
  kPreHook,
  kDeploying,
  kAwaitingPromotion,
  kPromoting,
  kPostHook
};

std::string_view StageName(Stage stage);

struct Failure {
  int64_t revision = 0;
  std::string reason;
  std::string message;
};

struct State {
  static State From(const json::Value& stored);
  json::Object ToJson() const;

  // Whose pods the live Service selects; null if there is none.
  const Placement* serving() const;
  // Whether `next` is in the Deployment of `live`.
  bool in_place() const { return live && next && live->slot == next->slot; }

  int64_t latest_revision = 0;
  int64_t previous_revision = 0;  // Live before this one.
  std::string template_hash;      // Of the last template that was acted on.
  // The last that went all the way. A failure goes back to it.
  std::optional<Placement> live;
  std::optional<Placement> next;
  Stage stage = Stage::kPreHook;  // Of `next`.
  // They serve what is left of their connections.
  std::vector<Placement> retiring;
  std::optional<Failure> failure;
};

}  // namespace trimtab::orchestrator::rollouts
