#include "services/federation/errand.h"

#include "absl/status/status_macros.h"
#include "libs/engine/problem.h"
#include "libs/engine/writer.h"

namespace trimtab::federation {
namespace {

using Action = engine::Step::Action;
using engine::Order;
using Write = cluster::api::Write;

// Look, adopt, take the fields over, and a race or two.
constexpr int kMaxRounds = 6;

// Others cannot be made without them.
bool IsFoundation(const engine::ObjectId& id) {
  return (id.group.empty() && id.kind == "Namespace") ||
         id.group == "apiextensions.k8s.io";
}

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

class Remover {
 public:
  Remover(const Context& context, const Inspector& inspector,
          engine::Writer& writer, const Errand& errand)
      : context_(context),
        inspector_(inspector),
        writer_(writer),
        errand_(errand) {}

  void Run(Outcome& outcome) {
    // While a Namespace or a CRD goes, what is in it is out of reach.
    for (const bool foundations : {false, true}) {
      for (const auto& [id, kind] : errand_.removals) {
        if (IsFoundation(id) != foundations) continue;
        absl::Status status = Remove(id, kind);
        for (int round = 1; round < kMaxRounds && absl::IsAborted(status);
             ++round)
          status = Remove(id, kind);
        if (status.ok()) outcome.removed.insert(id);
        outcome.trouble.Update(Trouble::Of(status));
        if (absl::IsUnavailable(status)) return;
      }
    }
  }

 private:
  // Null unless it exists and is ours.
  absl::StatusOr<json::Value> Find(const engine::ObjectId& id,
                                   const engine::Kind& kind) {
    absl::StatusOr<json::Value> live = writer_.Read(kind, id);
    // Rights that were never granted, or went with a namespace, must not hold
    // up the removal of a copy that is not there.
    if (absl::IsPermissionDenied(live.status()) ||
        absl::IsInvalidArgument(live.status()))
      live = Survey(id, kind);
    if (absl::IsFailedPrecondition(live.status()) ||
        absl::IsInvalidArgument(live.status()) ||
        (live.ok() && Owner::Of(*live) != errand_.owner)) {
      return json::Value();
    }
    return live;
  }

  absl::StatusOr<json::Value> Survey(const engine::ObjectId& id,
                                     const engine::Kind& kind) {
    cluster::api::SurveyRequest request;
    request.set_cluster(errand_.member);
    *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    request.set_namespace_(id.ns);
    request.set_name(id.name);
    ABSL_ASSIGN_OR_RETURN(const auto found,
                          inspector_.Survey(request, writer_.stop()));
    return found.objects().empty() ? json::Value()
                                   : json::Parse(found.objects(0));
  }

  absl::Status Confirm() {
    if (!errand_.generation || confirmed_) return absl::OkStatus();
    const Owner& owner = errand_.owner;
    const engine::Spec self;
    ABSL_ASSIGN_OR_RETURN(
        const json::Value live,
        engine::Writer(context_.host.gateway(), self, context_.host.leading(),
                       writer_.stop())
            .Read(owner.kind(), {owner.kind(), owner.ns, owner.name}));
    confirmed_ =
        json::IntAt(live, {"metadata", "generation"}) == *errand_.generation;
    return confirmed_ ? absl::OkStatus()
                      : absl::AbortedError(owner.ToString() + " has changed");
  }

  absl::Status Remove(const engine::ObjectId& id, const engine::Kind& kind) {
    ABSL_ASSIGN_OR_RETURN(json::Value live, Find(id, kind));
    if (live.is_null()) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(Confirm());
    if (errand_.keep || engine::IsRetained(live))
      return writer_
          .Send(Order::On(live, Write::VERB_MERGE_PATCH, ReleasePatch(),
                          nullptr, "release"))
          .status();
    if (!engine::IsDeleting(live)) {
      ABSL_RETURN_IF_ERROR(writer_
                               .Send(Order::On(live, Write::VERB_DELETE,
                                               nullptr, nullptr, "delete"))
                               .status());
      ABSL_ASSIGN_OR_RETURN(live, Find(id, kind));
    }
    return live.is_null() ? absl::OkStatus()
                          : engine::Problem(engine::Reason::kFinalizing,
                                            engine::DescribeDeletion(live));
  }

  const Context& context_;
  const Inspector& inspector_;
  engine::Writer& writer_;
  const Errand& errand_;
  bool confirmed_ = false;
};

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
    Remover(context, inspector, writer, errands[i]).Run(outcomes[i]);
  return outcomes;
}

}  // namespace trimtab::federation
