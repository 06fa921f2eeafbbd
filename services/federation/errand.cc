#include "services/federation/errand.h"

#include "absl/status/status_macros.h"
#include "libs/engine/problem.h"
#include "services/federation/removal.h"

namespace trimtab::federation {
namespace {

using Action = engine::Step::Action;
using engine::Order;
using Write = cluster::api::Write;

// Look, adopt, take the fields over, and a race or two.
constexpr int kMaxRounds = 6;

struct Task {
  const Errand* errand;
  Delivery* delivery;
  Outcome* outcome;
};

absl::Status Look(engine::Writer& writer, const Task& task) {
  Delivery& delivery = *task.delivery;
  ABSL_ASSIGN_OR_RETURN(delivery.live,
                        writer.Read(delivery.copy.kind, delivery.copy.id));
  delivery.trust = {.uid = delivery.trust.uid};
  if (Owner::Of(delivery.live) != task.errand->owner) return absl::OkStatus();
  const std::string text = json::Serialize(delivery.live);
  ABSL_ASSIGN_OR_RETURN(const auto header, store::Header::Scan(text));
  delivery.view->view().Wrote(header);
  return absl::OkStatus();
}

// The next write, or nothing if the task has ended.
std::optional<Order> Advance(engine::Writer& writer, const Task& task) {
  Delivery& delivery = *task.delivery;
  Trouble& trouble = task.outcome->trouble;
  if (std::exchange(delivery.look_first, false)) {
    if (trouble.reason == Trouble::Unreachable().reason) return std::nullopt;
    if (const absl::Status status = Look(writer, task); !status.ok()) {
      trouble.Update(Trouble::Of(status));
      return std::nullopt;
    }
  }
  const json::Value& live = delivery.live;
  engine::View* view = &delivery.view->view();
  const engine::Step step = PlanCopy(task.errand->owner, task.errand->adopt,
                                     delivery.copy, live, delivery.trust);
  switch (step.action) {
    case Action::kCreate:
      return Order::Create(delivery.copy.object, Write::VERB_APPLY, view);
    case Action::kUpdate:
      return Order::On(live, Write::VERB_APPLY, step.patch, view, "update");
    case Action::kMend:
      return Order::On(live, Write::VERB_MERGE_PATCH, step.patch, view,
                       "take over the fields of");
    case Action::kNothing:
      task.outcome->delivered[delivery.copy.id] = {
          std::string(json::StringAt(live, {"metadata", "uid"})),
          std::string(json::StringAt(live, {"metadata", "resourceVersion"})),
          delivery.copy.hash};
      return std::nullopt;
    default:
      trouble.Update({"Conflict", step.note});
      return std::nullopt;
  }
}

// Returns whether the task goes on.
bool Absorb(const Task& task, const Order& order,
            const absl::StatusOr<std::string>& result) {
  Delivery& delivery = *task.delivery;
  if (absl::IsAborted(result.status()) ||
      absl::IsAlreadyExists(result.status())) {
    delivery.look_first = true;
    return true;
  }
  absl::StatusOr<json::Value> stored =
      result.ok() ? json::Parse(*result) : result.status();
  if (!stored.ok()) {
    Trouble trouble = Trouble::Of(stored.status());
    engine::Redact(delivery.copy.object, trouble.message);
    task.outcome->trouble.Update(std::move(trouble));
    return false;
  }
  delivery.live = *std::move(stored);
  delivery.trust.recorded = false;
  delivery.trust.just_applied |= order.write.verb() == Write::VERB_APPLY;
  return true;
}

void Deliver(engine::Writer& writer, std::vector<Task> tasks) {
  for (int round = 0; round < kMaxRounds && !tasks.empty(); ++round) {
    std::vector<Order> orders;
    std::vector<Task> sent;
    for (const Task& task : std::exchange(tasks, {})) {
      std::optional<Order> order = Advance(writer, task);
      if (!order) continue;
      orders.push_back(*std::move(order));
      sent.push_back(task);
    }
    const auto results = writer.Send(orders);
    for (size_t i = 0; i < sent.size(); ++i) {
      if (Absorb(sent[i], orders[i], results[i])) tasks.push_back(sent[i]);
    }
  }
  for (const Task& task : tasks)
    task.outcome->trouble.Update(
        {"Conflict",
         task.delivery->copy.id.ToString() + " keeps being changed"});
}

}  // namespace

std::vector<Outcome> RunErrands(const Context& context,
                                const Inspector& inspector,
                                std::span<Errand> errands,
                                const std::stop_token& stop) {
  const engine::Spec spec{.name = kWriterName,
                          .account = errands[0].account,
                          .member = errands[0].member};
  engine::Writer writer(context.host.gateway(), spec, context.host.leading(),
                        stop);
  std::vector<Outcome> outcomes(errands.size());
  for (const bool foundations : {true, false}) {
    std::vector<Task> tasks;
    for (size_t i = 0; i < errands.size(); ++i) {
      for (Delivery& delivery : errands[i].deliveries) {
        if (IsFoundation(delivery.copy.id) == foundations)
          tasks.push_back({&errands[i], &delivery, &outcomes[i]});
      }
    }
    Deliver(writer, std::move(tasks));
  }
  for (size_t i = 0; i < errands.size(); ++i)
    RemoveCopies(context, inspector, writer, errands[i], outcomes[i]);
  return outcomes;
}

}  // namespace trimtab::federation
