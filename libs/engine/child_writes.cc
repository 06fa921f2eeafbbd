#include "libs/engine/child_writes.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"

namespace trimtab::engine {
namespace {

using Action = Step::Action;
using Write = cluster::api::Write;

// Enough for: in the way, mended, unshared, updated.
constexpr int kMaxRounds = 5;

struct Task {
  const DesiredChild* child;
  json::Value live;  // Null if there is none.
  Step step;
};

class ChildWriter {
 public:
  ChildWriter(const PassParts& parts, ParentWriter& own)
      : spec_(parts.spec),
        own_(own),
        parent_(own.parent()),
        outlook_(parts.outlook),
        writer_(parts.writer) {}

  // Returns the tasks that need another round.
  std::vector<Task> Round(std::vector<Task> tasks) {
    // The garbage collector strips references when the parent is deleted with
    // --cascade=orphan, and we may see that before we see the deletion.
    if (std::ranges::any_of(
            tasks, [this](const Task& task) { return Claims(task); })) {
      if (const absl::Status status = own_.Confirm(); !status.ok()) {
        Note(status);
        return {};
      }
    }
    std::vector<Order> orders;
    std::erase_if(tasks, [&](Task& task) {
      std::optional<Order> order = OrderFor(task);
      if (order) orders.push_back(std::move(*order).As(outlook_.account()));
      return !order;
    });
    auto results = writer_.Send(orders);
    std::vector<Task> again;
    for (size_t i = 0; i < tasks.size(); ++i) {
      Task& task = tasks[i];
      const Action action = task.step.action;
      absl::Status status = results[i].status();
      if (status.ok() && action == Action::kMend) {
        absl::StatusOr<json::Value> live = json::Parse(*results[i]);
        status = live.status();
        if (live.ok()) {
          Plan(task, *std::move(live));
          again.push_back(std::move(task));
        }
      } else if ((absl::IsAborted(status) || absl::IsAlreadyExists(status)) &&
                 action == Action::kCreate) {
        status = LookUp(task);
        if (status.ok()) again.push_back(std::move(task));
      } else if (absl::IsInvalidArgument(status) && action == Action::kUpdate &&
                 task.child->update == v1::Child::UPDATE_RECREATE) {
        status = MakeRoom(task, status);
      }
      Note(status);
    }
    return again;
  }

  absl::Status LookUp(Task& task) {
    ABSL_ASSIGN_OR_RETURN(
        json::Value live,
        writer_.Read(task.child->kind, task.child->id, outlook_.account()));
    Plan(task, std::move(live));
    return absl::OkStatus();
  }

  // A lasting error says more than one that may pass.
  void Note(const absl::Status& error) {
    if (!error.ok() && (report.error.ok() || IsTransient(report.error)))
      report.error = error;
  }

  ChildReport report;

 private:
  void Plan(Task& task, json::Value live) {
    task.live = std::move(live);
    task.step = PlanChild(spec_, parent_, *task.child,
                          task.live.is_null() ? nullptr : &task.live);
  }

  bool Claims(const Task& task) const {
    return (task.step.action == Action::kUpdate ||
            task.step.action == Action::kMend) &&
           !task.child->retain && parent_.CanOwn(task.child->id.ns) &&
           !parent_.Owns(task.live);
  }

  View* ViewOf(const Task& task) {
    return outlook_.Children(task.child->kind, task.child->id.ns)
        .value_or(nullptr);
  }

  std::optional<Order> OrderFor(const Task& task) {
    const Step& step = task.step;
    switch (step.action) {
      case Action::kCreate: {
        const bool drops = json::StringAt(task.child->object,
                                          {"metadata", "annotations",
                                           kUnknownFieldsAnnotation}) == "Drop";
        return Order::Create(task.child->object,
                             drops ? Write::VERB_CREATE : Write::VERB_APPLY,
                             ViewOf(task));
      }
      case Action::kUpdate: {
        if (!step.note.empty()) report.repairs.push_back(step.note);
        Order order = Order::On(task.live, Write::VERB_APPLY,
                                task.child->object, ViewOf(task), "update");
        // The live object may have been read in another version.
        order.write.mutable_kind()->set_api_version(
            task.child->kind.api_version);
        return order;
      }
      case Action::kMend:
        return Order::On(task.live, Write::VERB_MERGE_PATCH, step.patch,
                         ViewOf(task), "claim");
      case Action::kWait:
        report.waiting.push_back(step.note);
        break;
      case Action::kConflict:
        report.conflicts.push_back(step.note);
        break;
      case Action::kNothing:
        break;
    }
    return std::nullopt;
  }

  // Deletes a child that cannot be updated, so that the next pass creates it. A
  // trial create comes first: if only the name stands in its way, the new
  // content is valid. Otherwise a typo would cost the child.
  absl::Status MakeRoom(const Task& task, const absl::Status& refusal) {
    // Validation names a field. A webhook or a policy that forbids updates does
    // not.
    const bool about_a_field =
        absl::StrContains(refusal.message(), "\" is invalid: ") ||
        absl::StrContains(refusal.message(), ": FieldValue");
    if (!about_a_field || task.child->retain || IsRetained(task.live))
      return refusal;
    ABSL_RETURN_IF_ERROR(own_.Confirm());
    Order trial = Order::Create(task.child->object, Write::VERB_CREATE, nullptr)
                      .As(outlook_.account());
    trial.write.set_dry_run(true);
    if (!absl::IsAlreadyExists(writer_.Send(trial).status())) return refusal;
    report.waiting.push_back(task.child->id.ToString() + " is being recreated");
    return writer_
        .Send(Order::On(task.live, Write::VERB_DELETE, nullptr, ViewOf(task),
                        "delete")
                  .As(outlook_.account()))
        .status();
  }

  const Spec& spec_;
  ParentWriter& own_;
  const Parent& parent_;
  Outlook& outlook_;
  Writer& writer_;
};

}  // namespace

ChildReport WriteChildren(const PassParts& parts, ParentWriter& own,
                          std::span<const DesiredChild> desired,
                          std::vector<Step> steps, const Children& live) {
  ChildWriter children(parts, own);
  // While a conflict lasts, a read shows it as well as a refused write would.
  const bool look_first =
      json::StringAt(
          ConditionOf(own.parent().object(), parts.spec.ready_condition),
          {"reason"}) == NameOf(Reason::kChildConflict);
  std::vector<Task> tasks;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].action == Action::kNothing) continue;
    Task& task = tasks.emplace_back(
        Task{.child = &desired[i], .step = std::move(steps[i])});
    if (const auto found = live.find(desired[i].id); found != live.end()) {
      task.live = found->second;
    } else if (look_first && task.step.action == Action::kCreate) {
      children.Note(children.LookUp(task));
    }
  }

  if (!children.report.error.ok()) return children.report;
  for (int round = 0; round < kMaxRounds && !tasks.empty(); ++round) {
    tasks = children.Round(std::move(tasks));
  }
  if (!tasks.empty()) {
    children.Note(
        absl::AbortedError(tasks[0].child->id.ToString() + " keeps changing"));
  }
  return children.report;
}

}  // namespace trimtab::engine
