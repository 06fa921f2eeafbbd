// How each member stands, and the status that follows from that. Pure.
#pragma once

#include <span>
#include <string>

#include "absl/time/time.h"
#include "libs/engine/desired.h"
#include "services/federation/propagation.h"

namespace trimtab::federation {

// The reasons of a member that the placement has dropped.
inline constexpr char kWaitingForReplacement[] = "WaitingForReplacement";
inline constexpr char kRemovalPending[] = "RemovalPending";

// Why a member is not as it should be. docs/troubleshooting.md has a row for
// each reason.
struct Trouble {
  static Trouble Of(const absl::Status& error);
  // It is the same whatever the error, so that it is written once and gives
  // away no address.
  static Trouble Unreachable();

  bool empty() const { return reason.empty(); }
  // Keeps the first.
  void Update(Trouble other) {
    if (empty()) *this = std::move(other);
  }

  std::string reason;
  std::string message;
};

// One entry of status.members.
struct Standing {
  enum class Ready { kTrue, kFalse, kUnknown };

  // As the status has it, or blank.
  static Standing Before(const Propagation& propagation,
                         const std::string& member);

  // The same, but one that had been dropped starts again as a newcomer.
  static Standing Selected(const Propagation& propagation,
                           const std::string& member);

  // These three leave alone the revisions that they have no news of.
  void SetReady(int64_t revision);
  void SetUnready(Trouble why);
  // `last_seen` is a timestamp, or empty if only the status can tell.
  void SetUnknown(Trouble why, const std::string& last_seen = "");

  std::string name;
  bool selected = true;
  Ready ready = Ready::kUnknown;
  Trouble trouble;
  int64_t applied_revision = 0;
  int64_t ready_revision = 0;
  std::string evidence_time;
};

// Whether the members that the placement has dropped may lose their copies:
// empty if so, and otherwise what they wait for.
std::string AwaitedReplacement(const Propagation& propagation,
                               std::span<const Standing> selected);

// For a spec that cannot be acted on: nothing is known of any member any more.
engine::v1::ReconcileResponse Refusal(const Propagation& propagation,
                                      std::string_view why, absl::Time now);

// Sets the reply's status and conditions.
void Report(const Propagation& propagation, std::span<const Standing> members,
            absl::Time now, engine::v1::ReconcileResponse& reply);

}  // namespace trimtab::federation
