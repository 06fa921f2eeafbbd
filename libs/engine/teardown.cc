#include "libs/engine/teardown.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace trimtab::engine {
namespace {

// With the gateway's rights: the account often goes together with the parent.
absl::Status EndProtection(PassState& state) {
  ABSL_RETURN_IF_ERROR(state.parts.writer.Unprotect(
      state.parent().id().ns, ChildSelector(state.spec, state.parent())));
  state.record.protects = false;
  return absl::OkStatus();
}

class Teardown {
 public:
  explicit Teardown(PassState& state) : state_(state) {}

  absl::Status Run() {
    ABSL_RETURN_IF_ERROR(GatherToDelete());
    const bool finalizes = spec_.finalizes(parent().object());
    record_.orphaning = IsOrphaning();
    record_.restored = false;
    if (finalizes && !record_.finalized) {
      if (record_.orphaning) ABSL_RETURN_IF_ERROR(own_.Mark(true, record_));
      ABSL_RETURN_IF_ERROR(Finalize());
    }

    if (record_.protects) {
      ABSL_RETURN_IF_ERROR(EndProtection(state_));
      // The children that this pass has seen are out of date now.
      state_.result.follow_up = state_.pending = true;
      return own_.Mark(true, record_);
    }

    std::vector<const json::Value*> doomed;
    std::vector<std::string> lingering;
    for (const auto& [id, child] : inquiry_.children()) {
      if (!HoldsParent(child)) continue;
      lingering.push_back(DescribeDeletion(child));
      if (!IsDeleting(child)) doomed.push_back(&child);
    }
    if (lingering.empty()) {
      ABSL_RETURN_IF_ERROR(CheckNoneIsLeft());
      return own_.Mark(false, Record::Of(spec_, parent()));
    }
    // Finalize might not say "done" again once the children have gone.
    record_.finalized = finalizes;
    ABSL_RETURN_IF_ERROR(own_.Mark(true, record_));
    if (doomed.empty())
      return state_.Wait(Reason::kFinalizing, std::move(lingering));
    state_.result.follow_up = true;
    return state_.Delete(doomed);
  }

 private:
  const Parent& parent() const { return state_.parent(); }

  // Whether Kubernetes would delete every child, if we did not.
  bool IsCollectable() const {
    if (!spec_.owner_references) return false;
    if (parent().id().ns.empty() ||
        (spec_.allowed_namespaces.empty() && !spec_.allow_cluster_scoped))
      return true;
    const auto owned = [&](const ObjectId& id) {
      return parent().CanOwn(id.ns);
    };
    return spec_.record_children &&
           std::ranges::all_of(record_.others, owned) &&
           std::ranges::all_of(record_.irreplaceable, owned);
  }

  absl::Status GatherToDelete() {
    ABSL_RETURN_IF_ERROR(inquiry_.Delegate(parent()));
    // If there is a Finalize, that decides.
    if (parts_.outlook.blind() && !IsCollectable() &&
        !spec_.finalizes(parent().object()))
      return state_.Wait(Reason::kFinalizing,
                         {"no account is named to delete its children"});
    absl::Status status = inquiry_.Gather(parent(), record_);
    if (!spec_.delegates || !IsCollectable() ||
        ReasonOf(status) != Reason::kForbidden)
      return status;
    // The account is often deleted together with the parent.
    parts_.outlook.Delegate(parent(), {});
    return inquiry_.Gather(parent(), record_);
  }

  absl::Status Finalize() {
    ABSL_ASSIGN_OR_RETURN(const v1::FinalizeResponse reply,
                          inquiry_.Finalize(parent()));
    state_.result.reply = reply.done() ? "Finalize: done" : "Finalize: not yet";
    ABSL_ASSIGN_OR_RETURN(const auto patches,
                          inquiry_.ReadPatches(parent(), reply.patches()));
    ABSL_RETURN_IF_ERROR(state_.PatchParent(patches.own));
    ABSL_RETURN_IF_ERROR(parts_.writer.SendAll(patches.related));
    if (reply.done()) return absl::OkStatus();
    state_.pending = reply.pending();
    state_.result.follow_up = !parts_.writer.done().empty();
    state_.result.requeue_after =
        Delay(reply.requeue_after_seconds(), absl::Seconds(10));
    return state_.Wait(
        Reason::kFinalizing,
        {reply.message().empty() ? "the reconciler has not finished cleaning up"
                                 : reply.message()});
  }

  // `kubectl delete --cascade=orphan` asks for the children to stay. It shows
  // in a finalizer for a moment, and after that in their missing owner
  // references.
  bool IsOrphaning() const {
    return record_.orphaning || state_.hints.orphaning ||
           parent().HasFinalizer("orphan") ||
           std::ranges::any_of(inquiry_.children(), [&](const auto& entry) {
             return parent().CanOwn(entry.first.ns) &&
                    !IsRetained(entry.second) && !parent().Owns(entry.second);
           });
  }

  bool HoldsParent(const json::Value& child) const {
    return !record_.orphaning && !IsRetained(child) &&
           (!IsDeleting(child) || spec_.awaits_children(parent().object()));
  }

  // Nothing else would delete a loose child that the view has not seen yet.
  absl::Status CheckNoneIsLeft() {
    if (IsCollectable()) return absl::OkStatus();
    if (parts_.outlook.piecemeal() && spec_.record_children)
      return CheckNoneOfTheRecordedIsLeft();
    std::string selector = ChildSelector(spec_, parent());
    if (spec_.owner_references)
      absl::StrAppend(&selector, ",", kParentNamespaceLabel, "=",
                      parent().id().ns);
    for (const Kind& kind : inquiry_.kinds()) {
      ABSL_ASSIGN_OR_RETURN(const KindFacts facts, state_.Describe(kind));
      if (facts.namespaced && spec_.owner_references &&
          spec_.allowed_namespaces.empty())
        continue;
      ABSL_ASSIGN_OR_RETURN(
          const auto found,
          parts_.writer.ReadAll(kind,
                                facts.namespaced ? parts_.outlook.scope() : "",
                                selector, parts_.outlook.account()));
      for (const json::Value& child : found) {
        if (IsChild(spec_, parent(), child) && HoldsParent(child) &&
            record_.Vouches(spec_, parent(), ObjectId::Of(child))) {
          return absl::AbortedError(ObjectId::Of(child).ToString() +
                                    " still exists");
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckNoneOfTheRecordedIsLeft() {
    std::set<ObjectId> ids = record_.others;
    ids.insert(record_.irreplaceable.begin(), record_.irreplaceable.end());
    for (const Kind& kind : inquiry_.kinds()) {
      for (const ObjectId& id : ids) {
        if (id != ObjectId(kind, id.ns, id.name)) continue;
        ABSL_ASSIGN_OR_RETURN(
            const json::Value child,
            parts_.writer.Read(kind, id, parts_.outlook.account()));
        if (child.is_object() && IsChild(spec_, parent(), child) &&
            HoldsParent(child))
          return absl::AbortedError(id.ToString() + " still exists");
      }
    }
    return absl::OkStatus();
  }

  PassState& state_;
  const PassParts& parts_ = state_.parts;
  const Spec& spec_ = state_.spec;
  Inquiry& inquiry_ = state_.inquiry;
  ParentWriter& own_ = state_.own;
  Record& record_ = state_.record;
};

}  // namespace

absl::Status TearDown(PassState& state) { return Teardown(state).Run(); }

absl::Status Release(PassState& state) {
  if (state.record.protects) ABSL_RETURN_IF_ERROR(EndProtection(state));
  return state.own.Mark(false, state.record);
}

}  // namespace trimtab::engine
