#include "services/orchestrator/rollouts/course.h"

#include "absl/strings/str_cat.h"
#include "libs/engine/readiness.h"
#include "services/orchestrator/jobs.h"

namespace trimtab::orchestrator::rollouts {
namespace {

// Whether `next` only replaces a Deployment that someone has deleted.
bool IsRepair(const State& state) {
  return state.live && state.next &&
         state.live->revision == state.next->revision;
}

class Course {
 public:
  Course(State state, const Facts& facts)
      : state_(std::move(state)), facts_(facts) {}

  State Run() && {
    if (state_.latest_revision == 0) Recover();
    std::erase_if(state_.retiring, [&](const Placement& it) {
      return it.until <= facts_.now || facts_.Deployment(it.slot).is_null();
    });
    if (state_.next) Reconsider(*state_.next);
    if (!state_.next) Begin();
    while (state_.next && Step(*state_.next)) {
    }
    return std::move(state_);
  }

 private:
  // A Rollout that was deleted with --cascade=orphan and made again finds its
  // children as it left them.
  void Recover() {
    if (!facts_.revisions.empty())
      state_.latest_revision = facts_.revisions.rbegin()->first;
    if (facts_.deployments.empty()) return;
    int64_t slot = NumberAt(facts_.service, {"spec", "selector", kSlotLabel});
    if (facts_.Deployment(slot).is_null())
      slot = facts_.deployments.begin()->first;
    const json::Value& notes =
        json::At(facts_.Deployment(slot), {"metadata", "annotations"});
    state_.live = {NumberAt(notes, {kRevisionAnnotation}), slot,
                   std::string(json::StringAt(notes, {kHashAnnotation}))};
    state_.latest_revision =
        std::max(state_.latest_revision, state_.live->revision);
  }

  bool MayBegin() const {
    return facts_.missing.empty() && !json::BoolAt(facts_.spec, {"paused"});
  }

  bool IsDeleted(int64_t slot) const {
    return engine::IsDeleting(facts_.Deployment(slot));
  }

  int64_t FreeSlot(int64_t revision) const {
    int64_t highest =
        facts_.deployments.empty() ? 0 : facts_.deployments.rbegin()->first;
    if (state_.live) highest = std::max(highest, state_.live->slot);
    return std::max(revision, highest + 1);
  }

  void Reconsider(const Placement& next) {
    if (facts_.Asked("abort") == next.revision && !IsRepair(state_)) {
      Fail(next, "Aborted", "it was aborted");
      return;
    }
    // A migration is not cut off halfway, nor a promotion.
    const json::Value& job = facts_.Job(next.revision, "pre");
    const bool busy =
        state_.stage >= Stage::kPromoting ||
        (state_.stage == Stage::kPreHook && job.is_object() && !HasEnded(job));
    if (facts_.TemplateOf(next).is_null() ||
        (MayBegin() && facts_.wanted_hash != state_.template_hash && !busy)) {
      // A first revision serves with whatever pods it has.
      if (!state_.live && json::IntAt(facts_.Deployment(next.slot),
                                      {"status", "availableReplicas"}) > 0) {
        Finish(next);
      } else {
        Withdraw(next);
      }
      state_.template_hash.clear();
    }
  }

  void Begin() {
    const bool retry =
        state_.failure && facts_.Asked("retry") == state_.failure->revision;
    if (MayBegin() && (retry || facts_.wanted_hash != state_.template_hash)) {
      state_.template_hash = facts_.wanted_hash;
      state_.failure.reset();
      if (!state_.live || state_.live->hash != facts_.wanted_hash) {
        const int64_t revision = ++state_.latest_revision;
        state_.next = {revision, SlotFor(revision), facts_.wanted_hash};
        state_.stage = Stage::kPreHook;
        return;
      }
    }
    // Kubernetes neither scales nor updates a Deployment that is being deleted.
    if (state_.live && IsDeleted(state_.live->slot) &&
        facts_.strategy() != "Recreate" &&
        !facts_.TemplateOf(*state_.live).is_null()) {
      state_.next = state_.live;
      state_.stage = Stage::kDeploying;
    }
  }

  int64_t SlotFor(int64_t revision) {
    if (state_.live && facts_.strategy() != "BlueGreen")
      return state_.live->slot;
    // After an undo, the old pods may still be there. They retire until they
    // are taken over.
    for (const Placement& each : state_.retiring) {
      if (each.hash == facts_.wanted_hash) return each.slot;
    }
    return FreeSlot(revision);
  }

  // Returns whether it has moved on.
  bool Step(Placement& next) {
    if (state_.stage == Stage::kDeploying ||
        state_.stage == Stage::kAwaitingPromotion) {
      if (IsDeleted(next.slot) && facts_.strategy() != "Recreate") {
        next.slot = FreeSlot(next.revision);
        state_.stage = Stage::kDeploying;
      }
      std::erase_if(state_.retiring,
                    [&](const Placement& it) { return it.slot == next.slot; });
    }
    const bool up = facts_.IsUp(next, facts_.replicas());
    switch (state_.stage) {
      case Stage::kPreHook:
        if (!PassHook(next)) return false;
        next.until =
            After(json::IntAt(facts_.spec, {"progressDeadlineSeconds"}, 600));
        return MoveTo(Stage::kDeploying);
      case Stage::kDeploying:
        // With nothing to go back to, it may as well go on trying.
        if (!up && facts_.IsOverdue(next) && state_.live && !IsRepair(state_)) {
          Fail(next, "DeadlineExceeded",
               "its pods made no progress for spec.progressDeadlineSeconds");
          return false;
        }
        if (facts_.IsApplied(next)) next.until = absl::InfiniteFuture();
        // Kubernetes keeps no deadline for a Deployment that it has refused.
        if (next.until <= facts_.now && state_.live) {
          Fail(next, "DeadlineExceeded",
               "its Deployment could not be written; see the events");
          return false;
        }
        return up && MoveTo(Stage::kAwaitingPromotion);
      case Stage::kAwaitingPromotion:
        return up && MayPromote(next) && MoveTo(Stage::kPromoting);
      case Stage::kPromoting:
        return (json::At(facts_.spec, {"service"}).is_null() ||
                NumberAt(facts_.service, {"spec", "selector", kSlotLabel}) ==
                    next.slot) &&
               MoveTo(Stage::kPostHook);
      case Stage::kPostHook:
        if (PassHook(next)) Finish(next);
        return false;
    }
    return false;
  }

  bool MoveTo(Stage stage) {
    state_.stage = stage;
    return true;
  }

  bool MayPromote(const Placement& next) const {
    return !state_.live || state_.in_place() || IsRepair(state_) ||
           facts_.strategy() != "BlueGreen" ||
           json::StringAt(facts_.spec, {"strategy", "promotion"}) ==
               "Automatic" ||
           facts_.Asked("promote") == next.revision;
  }

  bool PassHook(const Placement& next) {
    const std::string_view hook = HookOf(state_, facts_);
    if (hook.empty()) return true;
    const json::Value& job = facts_.Job(next.revision, hook);
    if (!engine::Holds(job, "Failed")) return engine::Holds(job, "Complete");
    if (json::StringAt(facts_.spec, {"hooks", hook, "failurePolicy"}) ==
        "Ignore")
      return true;
    Fail(next, "HookFailed",
         absl::StrCat("the Job ", NameOf(job), " has failed"));
    return false;
  }

  absl::Time After(int64_t seconds) const {
    // A stored time has no fraction.
    return absl::FromUnixSeconds(absl::ToUnixSeconds(facts_.now) + 1 + seconds);
  }

  void Retire(Placement placement) {
    placement.until =
        After(json::IntAt(facts_.spec, {"strategy", "scaleDownDelaySeconds"}));
    state_.retiring.push_back(std::move(placement));
  }

  void Finish(Placement next) {
    if (state_.live && !state_.in_place()) Retire(*state_.live);
    if (state_.live && !IsRepair(state_))
      state_.previous_revision = state_.live->revision;
    next.until = absl::InfiniteFuture();
    state_.live = std::move(next);
    state_.next.reset();
  }

  void Withdraw(const Placement& next) {
    if (state_.live && !state_.in_place() && state_.stage >= Stage::kPromoting)
      Retire(next);
    state_.next.reset();
  }

  void Fail(const Placement& next, const char* reason, std::string message) {
    state_.failure = {next.revision, reason, std::move(message)};
    Withdraw(next);
  }

  State state_;
  const Facts& facts_;
};

}  // namespace

State Advance(State state, const Facts& facts) {
  return Course(std::move(state), facts).Run();
}

std::string_view HookOf(const State& state, const Facts& facts) {
  if (!state.next || IsRepair(state)) return "";
  const std::string_view hook = state.stage == Stage::kPreHook    ? "pre"
                                : state.stage == Stage::kPostHook ? "post"
                                                                  : "";
  return json::At(facts.spec, {"hooks", hook}).is_object() ? hook : "";
}

}  // namespace trimtab::orchestrator::rollouts
