#include "libs/engine/parent_writes.h"

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"

namespace trimtab::engine {

using Write = cluster::api::Write;

absl::Status ParentWriter::Send(const Order& order) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, parts_.writer.Send(order));
  ABSL_ASSIGN_OR_RETURN(json::Value stored, json::Parse(text, &parts_.arena));
  parent_ = Parent(std::move(stored), parts_.spec.owner_references);
  confirmed_ = true;
  return absl::OkStatus();
}

absl::Status ParentWriter::Mark(bool finalizer, const Record& record,
                                json::Value patch) {
  const Spec& spec = parts_.spec;
  const std::string name = spec.Finalizer();
  const char* action = !patch.is_null() ? "patch"
                       : finalizer      ? "mark"
                                        : "release";
  if (parent_.HasFinalizer(name) != finalizer) {
    // The whole list is sent, which is safe only on the version that we saw.
    json::Array finalizers;
    for (const json::Value& each :
         json::ArrayAt(parent_.object(), {"metadata", "finalizers"})) {
      if (json::StringAt(each, {}) != name) finalizers.push_back(each);
    }
    if (finalizer) finalizers.emplace_back(name);
    json::Ensure(patch, {"metadata", "finalizers"}) = std::move(finalizers);
  }
  if (record != Record::Of(spec, parent_)) {
    json::Ensure(patch, {"metadata", "annotations",
                         kRecordAnnotationPrefix + spec.name}) =
        record.Serialize(parent_);
  }
  if (patch.is_null()) return absl::OkStatus();
  return Send(Order::On(parent_.object(), Write::VERB_MERGE_PATCH, patch,
                        &parts_.views.parents(), action));
}

absl::Status ParentWriter::Patch(const json::Value& merge_patch) {
  return Send(Order::On(parent_.object(), Write::VERB_MERGE_PATCH, merge_patch,
                        &parts_.views.parents(), "patch"));
}

absl::Status ParentWriter::Confirm() {
  if (confirmed_) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const json::Value live,
                        parts_.writer.Read(parts_.spec.parent, parent_.id()));
  const json::Path version = {"metadata", "resourceVersion"};
  confirmed_ = json::StringAt(live, version) ==
               json::StringAt(parent_.object(), version);
  return confirmed_ ? absl::OkStatus()
                    : absl::AbortedError(parent_.id().ToString() +
                                         " has changed or gone");
}

bool ParentWriter::HasStatus() const {
  return !parts_.spec.ready_condition.empty() &&
         parts_.views.parents().facts().has_status;
}

absl::Status ParentWriter::WriteStatus(const StatusWish& wish,
                                       const absl::Status& problem) {
  if (!HasStatus()) return absl::OkStatus();
  const Spec& spec = parts_.spec;
  auto status = PlanStatus(spec, parent_, wish, problem, absl::Now());
  if (!status) return absl::OkStatus();
  json::Value body = {{"apiVersion", spec.parent.api_version},
                      {"kind", spec.parent.kind},
                      {"status", *std::move(status)}};
  json::Ensure(body, {"metadata", "name"}) = parent_.id().name;
  Order order = Order::On(parent_.object(), Write::VERB_APPLY, body,
                          &parts_.views.parents(), "write the status of");
  order.write.set_subresource("status");
  return Send(order);
}

void ParentWriter::Announce(std::span<const v1::Event> events) {
  std::vector<Order> orders;
  for (const v1::Event& event : events) {
    orders.push_back(
        Order::Create(MakeEvent(parts_.spec, parent_, event, absl::Now()),
                      Write::VERB_CREATE, nullptr));
    orders.back().write.set_discard_result(true);
  }
  for (const auto& result : parts_.writer.Send(orders)) {
    if (!result.ok() && !absl::IsAlreadyExists(result.status())) {
      LOG_EVERY_N_SEC(WARNING, 60) << result.status().message();
    }
  }
}

}  // namespace trimtab::engine
