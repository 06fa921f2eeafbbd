#include "libs/engine/pass.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/child_writes.h"
#include "libs/engine/readiness.h"
#include "libs/engine/teardown.h"
#include "libs/os/wait.h"

namespace trimtab::engine {
namespace {

std::string Brief(const v1::ReconcileResponse& reply) {
  return absl::StrCat(
      reply.children_size(), " children (",
      reply.complete() ? "the complete set" : "nothing to prune", "), ",
      reply.conditions_size(), " conditions, ", reply.needs_size(), " needs, ",
      reply.patches_size(), " patches");
}

class Pass : PassState {
 public:
  using PassState::PassState;

  PassResult Run() && {
    const bool held = parent().HasFinalizer(spec.Finalizer());
    const bool active = parent().deleting()
                            ? held
                            : hints.retirement == Retirement::kNone &&
                                  spec.selects(parent().object());
    const bool paused = parent().paused() || spec.pauses(parent().object());
    if (!active || parent().deleting() || paused) AdmitPrune(0);
    if (hints.retirement == Retirement::kRelease) {
      result.problem = Release(*this);
    } else if (!active) {
      parts.needs.Set(key, {});
    } else if (paused) {
      Report(Wait(Reason::kPaused,
                  {absl::StrCat(
                      "remove the annotation ",
                      parent().paused() ? kPausedAnnotation : "that pauses it",
                      " to resume")}));
    } else if (parent().deleting()) {
      // The news is on its way, and may say that the children are to stay.
      if (hints.deletion_unheard) return {};
      const absl::Status problem = TearDown(*this);
      if (!problem.ok()) Report(problem);
    } else if (const absl::Status health = parts.views.health(); !health.ok()) {
      // The Controller reports this once, for all its parents.
      result = {.problem = health, .waits = true, .blocked = true};
    } else {
      const absl::Status problem = Converge();
      result.follow_up |= parts.writer.done().size() > marks_written_;
      // A reconciler that never settles still gets its status told.
      pending |= provisional_ && result.follow_up && hints.streak < 4;
      Report(problem);
    }
    // A pass that failed may not have come to all that the parent uses.
    if (result.problem.ok() || !active) parts.outlook.ReleaseTheRest();
    return std::move(result);
  }

 private:
  absl::Status Mark(bool finalizer, const Record& next) {
    const size_t before = parts.writer.done().size();
    const absl::Status status = own.Mark(finalizer, next);
    marks_written_ += parts.writer.done().size() - before;
    return status;
  }

  absl::Status MarkAndPatch(bool finalizer, const Record& next,
                            std::span<const json::Value> patches) {
    if (patches.empty()) return Mark(finalizer, next);
    ABSL_RETURN_IF_ERROR(own.Mark(finalizer, next, patches.front()));
    return PatchParent(patches.subspan(1));
  }

  bool AdmitPrune(size_t count) {
    return parts.brake.Admit(key, count,
                             count == 0 ? 0 : parts.views.child_count(),
                             os::Monotonic());
  }

  absl::Status Converge() {
    ABSL_RETURN_IF_ERROR(inquiry.Delegate(parent()));
    ABSL_RETURN_IF_ERROR(inquiry.Gather(parent(), record));
    const bool blind = parts.outlook.blind();
    if (!blind) ABSL_RETURN_IF_ERROR(AwaitRestore());
    // The reconciler's first call may already have effects to undo.
    const bool finalizes = spec.finalizes(parent().object());
    if (finalizes && !spec.lazy_finalizer)
      ABSL_RETURN_IF_ERROR(Mark(true, record));

    ABSL_ASSIGN_OR_RETURN(const v1::ReconcileResponse reply,
                          inquiry.Reconcile(parent()));
    result.reply = Brief(reply);
    if (reply.delete_parent()) {
      pending = true;
      // With no view, so that the watch brings the deletion as news.
      return parts.writer
          .Send(Order::On(parent().object(), cluster::api::Write::VERB_DELETE,
                          nullptr, nullptr, "delete"))
          .status();
    }
    ABSL_ASSIGN_OR_RETURN(StatusWish wish, StatusWish::Of(reply));
    ABSL_RETURN_IF_ERROR(CheckStatusFits(reply));
    ABSL_ASSIGN_OR_RETURN(
        desired_, ReadChildren(spec, parent(), reply, [this](const Kind& kind) {
          return Describe(kind);
        }));
    // What is recorded must be readable, or it could never be cleaned up.
    for (const DesiredChild& child : desired_) {
      if (parts.outlook.piecemeal())
        ABSL_RETURN_IF_ERROR(Describe(child.kind, child.id.ns).status());
    }
    ABSL_ASSIGN_OR_RETURN(const Inquiry::Patches patches,
                          inquiry.ReadPatches(parent(), reply.patches()));
    result.requeue_after =
        Delay(reply.requeue_after_seconds(), absl::InfiniteDuration());

    const Children& children = inquiry.children();
    std::vector<Step> steps = PlanChildren(spec, parent(), desired_, children);
    const Record next =
        blind ? record : PlanRecord(spec, record, desired_, steps, children);
    if (next.kinds.size() > Record::kMaxKinds)
      return Problem(Reason::kInvalidReply,
                     "a parent has at most 64 unlisted kinds of child");
    const bool holds = finalizes || next.protects || HasLooseChildren() ||
                       (blind && parent().HasFinalizer(spec.Finalizer()));
    ABSL_RETURN_IF_ERROR(MarkAndPatch(holds, next, patches.own));
    // One more pass lets go of the watch of a kind that is no longer used.
    result.follow_up = !std::ranges::includes(next.kinds, record.kinds);
    if (next != record && WasOverlooked(steps)) {
      result.follow_up = pending = true;
      return absl::OkStatus();
    }
    const bool recreating =
        hints.child_gone && std::ranges::any_of(steps, [](const Step& step) {
          return step.action == Step::Action::kCreate;
        });
    if (recreating) ABSL_RETURN_IF_ERROR(own.Confirm());
    ChildReport report =
        WriteChildren(parts, own, desired_, std::move(steps), children);
    result.conflicts = report.conflicts;
    result.repairs = std::move(report.repairs);
    // A child may be refused for lack of what this status brings.
    if (reply.provisional() && !reply.pending()) wish_.fields = wish.fields;
    reads_status_ = reply.reads_status();
    ABSL_RETURN_IF_ERROR(report.error);
    if (!report.conflicts.empty()) {
      return Problem(Reason::kChildConflict, Summarize(report.conflicts));
    }
    ABSL_RETURN_IF_ERROR(parts.writer.SendAll(patches.related));

    // Only now is the reply's status true.
    wish_ = std::move(wish);
    pending = reply.pending();
    provisional_ = reply.provisional();
    events_.assign(reply.events().begin(), reply.events().end());
    std::vector<const json::Value*> unwanted;
    if (reply.complete()) unwanted = PlanPrune(desired_, children);
    std::vector<std::string> spared;
    std::erase_if(unwanted, [&](const json::Value* child) {
      const ObjectId id = ObjectId::Of(*child);
      if (!next.spared.contains(id)) return false;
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
          parts.outlook.Children(child.kind, child.id.ns).value_or(nullptr);
      const store::ObjectPtr live =
          view == nullptr
              ? nullptr
              : view->Find(store::KeyOf(child.id.ns, child.id.name));
      if (live &&
          IsChild(spec, parent(), json::Parse(live->Text()).value_or(nullptr)))
        return true;
    }
    return false;
  }

  // A restore may bring the parent back before its children. Asked now, the
  // reconciler would make a new password or an empty volume.
  absl::Status AwaitRestore() {
    if (!record.restored) return absl::OkStatus();
    std::vector<std::string> missing;
    for (const ObjectId& id : record.irreplaceable) {
      if (inquiry.children().contains(id)) continue;
      missing.push_back(absl::StrCat(
          "this looks restored from a backup, and ", id.ToString(),
          " is not back yet (to make it anew, remove the annotation ",
          kRecordAnnotationPrefix, spec.name, ")"));
    }
    return missing.empty() ? absl::OkStatus()
                           : Wait(Reason::kWaitingForRestore, missing);
  }

  absl::Status CheckStatusFits(const v1::ReconcileResponse& reply) {
    if (own.HasStatus() ||
        (reply.status().empty() && reply.conditions().empty())) {
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(parts.views.parents().Describe(parts.writer.stop()));
    if (own.HasStatus()) return absl::OkStatus();
    return Problem(Reason::kInvalidReply,
                   spec.ready_condition.empty()
                       ? "the reply has a status, but the Controller's "
                         "spec.readyCondition is empty"
                       : "the reply has a status, but the parent's kind has no "
                         "status subresource");
  }

  // Those that Kubernetes would not delete with the parent.
  bool HasLooseChildren() const {
    return std::ranges::any_of(desired_,
                               [&](const DesiredChild& child) {
                                 return child.update !=
                                            v1::Child::UPDATE_KEEP &&
                                        child.NeedsFinalizer(parent());
                               }) ||
           std::ranges::any_of(inquiry.children(), [&](const auto& entry) {
             return !IsRetained(entry.second) &&
                    !parent().CanOwn(entry.first.ns);
           });
  }

  absl::Status Prune(const std::vector<const json::Value*>& unwanted) {
    if (!unwanted.empty()) ABSL_RETURN_IF_ERROR(own.Confirm());
    if (AdmitPrune(unwanted.size())) return Delete(unwanted);
    return Wait(
        Reason::kPruneBraked,
        {absl::StrCat(unwanted.size(),
                      " children are not pruned, because the Controller ",
                      spec.name,
                      " would lose too many at once; see its status")});
  }

  void Blank(std::string& message) const {
    if (message.empty()) return;
    inquiry.RedactShown(message);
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
    return hints.failing_for >
           absl::Seconds(IsObserved(spec, parent().object()) ? 30 : 2);
  }

  // Puts the outcome where the user looks: in the status and in events.
  void Report(const absl::Status& outcome) {
    absl::Status& problem = result.problem = Redacted(outcome);
    for (std::string& line : result.waiting_for) Blank(line);
    for (v1::Event& event : events_) Blank(*event.mutable_message());
    if (wish_.conditions) {
      for (v1::Condition& condition : *wish_.conditions)
        Blank(*condition.mutable_message());
    }
    if (ReasonOf(problem) == Reason::kInvalidSpec) result.waits = true;
    if (parts.writer.stop().stop_requested() || !WorthTelling(problem)) return;

    const size_t before = parts.writer.done().size();
    absl::Status written = pending && (problem.ok() || result.waits)
                               ? absl::OkStatus()
                               : own.WriteStatus(wish_, problem);
    const bool refused = !written.ok() && !IsTransient(written);
    if (!written.ok() && (problem.ok() || result.waits)) {
      problem = Redacted(written);
      result.waits = false;
      // The reconciler's fields may be what the schema refuses.
      if (refused) written = own.WriteStatus({}, problem);
    }
    const bool told = parts.writer.done().size() > before;
    result.follow_up |= told && reads_status_;
    if (parts.writer.done().empty()) events_.clear();
    const bool failed =
        !problem.ok() && !IsTransient(problem) &&
        (!result.waits || ReasonOf(problem) == Reason::kInvalidSpec);
    const bool first = hints.failing_for == absl::ZeroDuration();
    if (failed && (told || (first && (refused || !own.HasStatus())))) {
      v1::Event& event = events_.emplace_back();
      event.set_warning(true);
      event.set_reason(NameOf(ReasonOf(problem)));
      event.set_message(problem.message());
    }
    own.Announce(events_);
  }

  std::vector<DesiredChild> desired_;
  StatusWish wish_;
  bool provisional_ = false;
  bool reads_status_ = false;
  std::vector<v1::Event> events_;
  size_t marks_written_ = 0;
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
