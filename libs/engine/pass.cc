#include "libs/engine/pass.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/child_writes.h"
#include "libs/engine/inquiry.h"
#include "libs/engine/parent_writes.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/os/wait.h"

namespace trimtab::engine {
namespace {

// Zero, negative numbers and NaN all mean "not set".
absl::Duration Delay(double seconds, absl::Duration otherwise) {
  return seconds > 0 ? std::max(absl::Seconds(seconds), absl::Milliseconds(10))
                     : otherwise;
}

std::string Brief(const v1::ReconcileResponse& reply) {
  return absl::StrCat(
      reply.children_size(), " children (",
      reply.complete() ? "the complete set" : "nothing to prune", "), ",
      reply.conditions_size(), " conditions, ", reply.needs_size(), " needs, ",
      reply.patches_size(), " patches");
}

class Pass {
 public:
  Pass(const PassParts& parts, const PassHints& hints, std::string key,
       json::Value parent)
      : parts_(parts),
        spec_(parts.spec),
        hints_(hints),
        key_(std::move(key)),
        inquiry_(parts, key_),
        own_(parts, std::move(parent)),
        record_(Record::Of(spec_, own_.parent())) {}

  PassResult Run() && {
    const bool held = parent().HasFinalizer(spec_.Finalizer());
    const bool active = parent().deleting()
                            ? held
                            : hints_.retirement == Retirement::kNone &&
                                  spec_.selects(parent().object());
    const bool paused = parent().paused() || spec_.pauses(parent().object());
    if (!active || parent().deleting() || paused) AdmitPrune(0);
    if (hints_.retirement == Retirement::kRelease) {
      result_.problem = own_.Mark(false, record_);
    } else if (!active) {
      parts_.needs.Set(key_, {});
    } else if (paused) {
      Report(Wait(Reason::kPaused,
                  {absl::StrCat(
                      "remove the annotation ",
                      parent().paused() ? kPausedAnnotation : "that pauses it",
                      " to resume")}));
    } else if (parent().deleting()) {
      // The news is on its way, and may say that the children are to stay.
      if (hints_.deletion_unheard) return {};
      const absl::Status problem = TearDown();
      if (!problem.ok()) Report(problem);
    } else if (const absl::Status health = parts_.views.health();
               !health.ok()) {
      // The Controller reports this once, for all its parents.
      result_ = {.problem = health, .waits = true, .blocked = true};
    } else {
      const absl::Status problem = Converge();
      result_.follow_up |= parts_.writer.done().size() > marks_written_;
      // A reconciler that never settles still gets its status told.
      pending_ |= provisional_ && result_.follow_up && hints_.streak < 4;
      Report(problem);
    }
    // A pass that failed may not have come to all that the parent uses.
    if (result_.problem.ok() || !active) parts_.outlook.ReleaseTheRest();
    return std::move(result_);
  }

 private:
  const Parent& parent() const { return own_.parent(); }

  absl::Status Wait(Reason reason, std::vector<std::string> what) {
    result_.waits = true;
    result_.waiting_for = std::move(what);
    return Problem(reason, Summarize(result_.waiting_for));
  }

  absl::Status Mark(bool finalizer, const Record& record) {
    const size_t before = parts_.writer.done().size();
    const absl::Status status = own_.Mark(finalizer, record);
    marks_written_ += parts_.writer.done().size() - before;
    return status;
  }

  absl::Status MarkAndPatch(bool finalizer, const Record& record,
                            std::span<const json::Value> patches) {
    if (patches.empty()) return Mark(finalizer, record);
    ABSL_RETURN_IF_ERROR(own_.Mark(finalizer, record, patches.front()));
    for (const json::Value& patch : patches.subspan(1))
      ABSL_RETURN_IF_ERROR(own_.Patch(patch));
    return absl::OkStatus();
  }

  bool AdmitPrune(size_t count) {
    return parts_.brake.Admit(key_, count,
                              count == 0 ? 0 : parts_.views.child_count(),
                              os::Monotonic());
  }

  absl::Status Converge() {
    ABSL_RETURN_IF_ERROR(inquiry_.Delegate(parent()));
    ABSL_RETURN_IF_ERROR(inquiry_.Gather(parent(), record_));
    const bool blind = parts_.outlook.blind();
    if (!blind) ABSL_RETURN_IF_ERROR(AwaitRestore());
    // The reconciler's first call may already have effects to undo.
    const bool finalizes = spec_.finalizes(parent().object());
    if (finalizes && !spec_.lazy_finalizer)
      ABSL_RETURN_IF_ERROR(Mark(true, record_));

    ABSL_ASSIGN_OR_RETURN(const v1::ReconcileResponse reply,
                          inquiry_.Reconcile(parent()));
    result_.reply = Brief(reply);
    if (reply.delete_parent()) {
      pending_ = true;
      // With no view, so that the watch brings the deletion as news.
      return parts_.writer
          .Send(Order::On(parent().object(), cluster::api::Write::VERB_DELETE,
                          nullptr, nullptr, "delete"))
          .status();
    }
    ABSL_ASSIGN_OR_RETURN(StatusWish wish, StatusWish::Of(reply));
    ABSL_RETURN_IF_ERROR(CheckStatusFits(reply));
    ABSL_ASSIGN_OR_RETURN(desired_, ReadChildren(spec_, parent(), reply,
                                                 [this](const Kind& kind) {
                                                   return Describe(kind);
                                                 }));
    // What is recorded must be readable, or it could never be cleaned up.
    for (const DesiredChild& child : desired_) {
      if (parts_.outlook.piecemeal())
        ABSL_RETURN_IF_ERROR(Describe(child.kind, child.id.ns).status());
    }
    ABSL_ASSIGN_OR_RETURN(const Inquiry::Patches patches,
                          inquiry_.ReadPatches(parent(), reply.patches()));
    result_.requeue_after =
        Delay(reply.requeue_after_seconds(), absl::InfiniteDuration());

    const Children& children = inquiry_.children();
    std::vector<Step> steps = PlanChildren(spec_, parent(), desired_, children);
    const Record record =
        blind ? record_ : PlanRecord(spec_, record_, desired_, steps, children);
    if (record.kinds.size() > Record::kMaxKinds)
      return Problem(Reason::kInvalidReply,
                     "a parent has at most 64 unlisted kinds of child");
    const bool holds = finalizes || HasLooseChildren() ||
                       (blind && parent().HasFinalizer(spec_.Finalizer()));
    ABSL_RETURN_IF_ERROR(MarkAndPatch(holds, record, patches.own));
    // One more pass lets go of the watch of a kind that is no longer used.
    result_.follow_up = !std::ranges::includes(record.kinds, record_.kinds);
    if (record != record_ && WasOverlooked(steps)) {
      result_.follow_up = pending_ = true;
      return absl::OkStatus();
    }
    const bool recreating =
        hints_.child_gone && std::ranges::any_of(steps, [](const Step& step) {
          return step.action == Step::Action::kCreate;
        });
    if (recreating) ABSL_RETURN_IF_ERROR(own_.Confirm());
    ChildReport report =
        WriteChildren(parts_, own_, desired_, std::move(steps), children);
    result_.conflicts = report.conflicts;
    result_.repairs = std::move(report.repairs);
    // A child may be refused for lack of what this status brings.
    if (reply.provisional() && !reply.pending()) wish_.fields = wish.fields;
    reads_status_ = reply.reads_status();
    ABSL_RETURN_IF_ERROR(report.error);
    if (!report.conflicts.empty()) {
      return Problem(Reason::kChildConflict, Summarize(report.conflicts));
    }
    ABSL_RETURN_IF_ERROR(parts_.writer.SendAll(patches.related));

    // Only now is the reply's status true.
    wish_ = std::move(wish);
    pending_ = reply.pending();
    provisional_ = reply.provisional();
    events_.assign(reply.events().begin(), reply.events().end());
    std::vector<const json::Value*> unwanted;
    if (reply.complete()) unwanted = PlanPrune(desired_, children);
    std::vector<std::string> spared;
    std::erase_if(unwanted, [&](const json::Value* child) {
      const ObjectId id = ObjectId::Of(*child);
      if (!record.spared.contains(id)) return false;
      spared.push_back(id.ToString() +
                       " has not been asked for since the restore; delete it "
                       "if it is not needed");
      return true;
    });
    ABSL_RETURN_IF_ERROR(Prune(unwanted));
    if (!spared.empty())
      return Wait(Reason::kWaitingForRestore, std::move(spared));
    if (report.waiting.empty()) return absl::OkStatus();
    return Wait(Reason::kWaitingForChildren, std::move(report.waiting));
  }

  // Whether a child that is to be created exists, and was not shown because the
  // record had lost it. The reconciler must see it first: it may hold a
  // password.
  bool WasOverlooked(std::span<const Step> steps) {
    for (size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].action != Step::Action::kCreate) continue;
      const DesiredChild& child = desired_[i];
      const View* view =
          parts_.outlook.Children(child.kind, child.id.ns).value_or(nullptr);
      const store::ObjectPtr live =
          view == nullptr
              ? nullptr
              : view->Find(store::KeyOf(child.id.ns, child.id.name));
      if (live &&
          IsChild(spec_, parent(), json::Parse(live->Text()).value_or(nullptr)))
        return true;
    }
    return false;
  }

  // A restore may bring the parent back before its children. Asked now, the
  // reconciler would make a new password or an empty volume.
  absl::Status AwaitRestore() {
    if (!record_.restored) return absl::OkStatus();
    std::vector<std::string> missing;
    for (const ObjectId& id : record_.irreplaceable) {
      if (inquiry_.children().contains(id)) continue;
      missing.push_back(absl::StrCat(
          "this looks restored from a backup, and ", id.ToString(),
          " is not back yet (to make it anew, remove the annotation ",
          kRecordAnnotationPrefix, spec_.name, ")"));
    }
    return missing.empty() ? absl::OkStatus()
                           : Wait(Reason::kWaitingForRestore, missing);
  }

  absl::Status CheckStatusFits(const v1::ReconcileResponse& reply) {
    if (own_.HasStatus() ||
        (reply.status().empty() && reply.conditions().empty())) {
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(parts_.views.parents().Describe(parts_.writer.stop()));
    if (own_.HasStatus()) return absl::OkStatus();
    return Problem(Reason::kInvalidReply,
                   spec_.ready_condition.empty()
                       ? "the reply has a status, but the Controller's "
                         "spec.readyCondition is empty"
                       : "the reply has a status, but the parent's kind has no "
                         "status subresource");
  }

  absl::StatusOr<KindFacts> Describe(const Kind& kind,
                                     std::string_view ns = "") {
    ABSL_ASSIGN_OR_RETURN(const View* view, parts_.outlook.Children(kind, ns));
    ABSL_RETURN_IF_ERROR(view->health());
    return view->facts();
  }

  // Those that Kubernetes would not delete with the parent.
  bool HasLooseChildren() const {
    return std::ranges::any_of(desired_,
                               [&](const DesiredChild& child) {
                                 return child.update !=
                                            v1::Child::UPDATE_KEEP &&
                                        child.NeedsFinalizer(parent());
                               }) ||
           std::ranges::any_of(inquiry_.children(), [&](const auto& entry) {
             return !IsRetained(entry.second) &&
                    !parent().CanOwn(entry.first.ns);
           });
  }

  absl::Status Prune(const std::vector<const json::Value*>& unwanted) {
    if (!unwanted.empty()) ABSL_RETURN_IF_ERROR(own_.Confirm());
    if (AdmitPrune(unwanted.size())) return Delete(unwanted);
    return Wait(
        Reason::kPruneBraked,
        {absl::StrCat(unwanted.size(),
                      " children are not pruned, because the Controller ",
                      spec_.name,
                      " would lose too many at once; see its status")});
  }

  absl::Status Delete(const std::vector<const json::Value*>& children) {
    std::vector<Order> orders;
    for (const json::Value* child : children) {
      ABSL_ASSIGN_OR_RETURN(
          View * view,
          parts_.outlook.Children(Kind::Of(*child), ObjectId::Of(*child).ns));
      orders.push_back(Order::On(*child, cluster::api::Write::VERB_DELETE,
                                 nullptr, view, "delete")
                           .As(parts_.outlook.account()));
    }
    return parts_.writer.SendAll(orders);
  }

  // Whether Kubernetes would delete every child, if we did not.
  bool IsCollectable() const {
    return spec_.owner_references &&
           (parent().id().ns.empty() ||
            (spec_.allowed_namespaces.empty() && !spec_.allow_cluster_scoped));
  }

  absl::Status GatherToDelete() {
    ABSL_RETURN_IF_ERROR(inquiry_.Delegate(parent()));
    // If there is a Finalize, that decides.
    if (parts_.outlook.blind() && !IsCollectable() &&
        !spec_.finalizes(parent().object()))
      return Wait(Reason::kFinalizing,
                  {"no account is named to delete its children"});
    absl::Status status = inquiry_.Gather(parent(), record_);
    if (!spec_.delegates || !IsCollectable() ||
        ReasonOf(status) != Reason::kForbidden)
      return status;
    // The account is often deleted together with the parent.
    parts_.outlook.Delegate(parent(), {});
    return inquiry_.Gather(parent(), record_);
  }

  absl::Status TearDown() {
    ABSL_RETURN_IF_ERROR(GatherToDelete());
    const bool finalizes = spec_.finalizes(parent().object());
    record_.orphaning = IsOrphaning();
    record_.restored = false;
    if (finalizes && !record_.finalized) {
      if (record_.orphaning) ABSL_RETURN_IF_ERROR(own_.Mark(true, record_));
      ABSL_RETURN_IF_ERROR(Finalize());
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
    if (doomed.empty()) return Wait(Reason::kFinalizing, std::move(lingering));
    result_.follow_up = true;
    return Delete(doomed);
  }

  absl::Status Finalize() {
    ABSL_ASSIGN_OR_RETURN(const v1::FinalizeResponse reply,
                          inquiry_.Finalize(parent()));
    result_.reply = reply.done() ? "Finalize: done" : "Finalize: not yet";
    ABSL_ASSIGN_OR_RETURN(const auto patches,
                          inquiry_.ReadPatches(parent(), reply.patches()));
    for (const json::Value& patch : patches.own)
      ABSL_RETURN_IF_ERROR(own_.Patch(patch));
    ABSL_RETURN_IF_ERROR(parts_.writer.SendAll(patches.related));
    if (reply.done()) return absl::OkStatus();
    pending_ = reply.pending();
    result_.follow_up = !parts_.writer.done().empty();
    result_.requeue_after =
        Delay(reply.requeue_after_seconds(), absl::Seconds(10));
    return Wait(
        Reason::kFinalizing,
        {reply.message().empty() ? "the reconciler has not finished cleaning up"
                                 : reply.message()});
  }

  // `kubectl delete --cascade=orphan` asks for the children to stay. It shows
  // in a finalizer for a moment, and after that in their missing owner
  // references.
  bool IsOrphaning() const {
    return record_.orphaning || hints_.orphaning ||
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
      ABSL_ASSIGN_OR_RETURN(const KindFacts facts, Describe(kind));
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

  void Blank(std::string& message) const {
    if (message.empty()) return;
    inquiry_.RedactShown(message);
    Redact(parent().object(), message);
    for (const DesiredChild& child : desired_) Redact(child.object, message);
  }

  absl::Status Redacted(const absl::Status& problem) const {
    if (problem.ok()) return problem;
    std::string message(problem.message());
    Blank(message);
    return Problem(ReasonOf(problem), absl::Status(problem.code(), message));
  }

  // A settled parent's status should outlast a restart of what is around it.
  bool WorthTelling(const absl::Status& problem) const {
    if (problem.ok() || !IsTransient(problem)) return true;
    return hints_.failing_for >
           absl::Seconds(IsObserved(spec_, parent().object()) ? 30 : 2);
  }

  // Puts the outcome where the user looks: in the status and in events.
  void Report(const absl::Status& outcome) {
    absl::Status& problem = result_.problem = Redacted(outcome);
    for (std::string& line : result_.waiting_for) Blank(line);
    for (v1::Event& event : events_) Blank(*event.mutable_message());
    if (wish_.conditions) {
      for (v1::Condition& condition : *wish_.conditions)
        Blank(*condition.mutable_message());
    }
    if (ReasonOf(problem) == Reason::kInvalidSpec) result_.waits = true;
    if (parts_.writer.stop().stop_requested() || !WorthTelling(problem)) return;

    const size_t before = parts_.writer.done().size();
    absl::Status written = pending_ && (problem.ok() || result_.waits)
                               ? absl::OkStatus()
                               : own_.WriteStatus(wish_, problem);
    const bool refused = !written.ok() && !IsTransient(written);
    if (!written.ok() && (problem.ok() || result_.waits)) {
      problem = Redacted(written);
      result_.waits = false;
      // The reconciler's fields may be what the schema refuses.
      if (refused) written = own_.WriteStatus({}, problem);
    }
    const bool told = parts_.writer.done().size() > before;
    result_.follow_up |= told && reads_status_;
    if (parts_.writer.done().empty()) events_.clear();
    const bool failed =
        !problem.ok() && !IsTransient(problem) &&
        (!result_.waits || ReasonOf(problem) == Reason::kInvalidSpec);
    const bool first = hints_.failing_for == absl::ZeroDuration();
    if (failed && (told || (first && (refused || !own_.HasStatus())))) {
      v1::Event& event = events_.emplace_back();
      event.set_warning(true);
      event.set_reason(NameOf(ReasonOf(problem)));
      event.set_message(problem.message());
    }
    own_.Announce(events_);
  }

  const PassParts& parts_;
  const Spec& spec_;
  const PassHints hints_;
  const std::string key_;
  Inquiry inquiry_;
  ParentWriter own_;
  Record record_;
  std::vector<DesiredChild> desired_;
  StatusWish wish_;
  bool pending_ = false;
  bool provisional_ = false;
  bool reads_status_ = false;
  std::vector<v1::Event> events_;
  size_t marks_written_ = 0;
  PassResult result_;
};

}  // namespace

PassResult RunPass(const PassParts& parts, const PassHints& hints,
                   const store::Object& parent) {
  absl::StatusOr<json::Value> object = json::Parse(parent.Text(), &parts.arena);
  if (!object.ok()) {
    return {.problem = Problem(Reason::kInvalidSpec, object.status()),
            .waits = true};
  }
  return Pass(parts, hints, std::string(parent.key()), *std::move(object))
      .Run();
}

}  // namespace trimtab::engine
