#include "libs/engine/status.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/managed_fields.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/pki/digest.h"

namespace trimtab::engine {
namespace {

constexpr size_t kMaxMessageBytes = 1024;

// The API server may or may not keep nulls and empty lists and maps, so they
// count for nothing when statuses are compared. Nor does 1.0 differ from 1.
json::Value Essence(const json::Value& value) {
  if (const double* number = value.if_double();
      number != nullptr && std::abs(*number) < 9e15 &&
      *number == std::trunc(*number)) {
    return static_cast<int64_t>(*number);
  }
  if (const json::Array* array = value.if_array()) {
    json::Array elements;
    for (const json::Value& element : *array)
      elements.push_back(Essence(element));
    return elements;
  }
  if (!value.is_object()) return value;
  json::Object members;
  for (const auto& [name, member] : value.get_object()) {
    json::Value kept = Essence(member);
    if (!json::IsEmpty(kept)) members[name] = std::move(kept);
  }
  return members;
}

// Conditions compare as a set: others' entries may sit between ours.
json::Value Comparable(const json::Value& status) {
  json::Value essence = Essence(status);
  json::Object by_type;
  for (const json::Value& condition : json::ArrayAt(essence, {"conditions"})) {
    by_type[json::StringAt(condition, {"type"})] = condition;
  }
  json::Ensure(essence, {"conditions"}) = std::move(by_type);
  return essence;
}

json::Value MakeCondition(const Parent& parent, const v1::Condition& condition,
                          absl::Time now) {
  const std::string_view status =
      condition.status() == v1::Condition::STATUS_TRUE    ? "True"
      : condition.status() == v1::Condition::STATUS_FALSE ? "False"
                                                          : "Unknown";
  const json::Value& before = ConditionOf(parent.object(), condition.type());
  std::string since(json::StringAt(before, {"lastTransitionTime"}));
  if (since.empty() || json::StringAt(before, {"status"}) != status)
    since = Timestamp(now);
  json::Object made = {
      {"type", condition.type()},
      {"status", status},
      {"reason", condition.reason()},
      {"message", Shorten(condition.message(), kMaxMessageBytes)},
      {"lastTransitionTime", since}};
  if (parent.generation() != 0)
    made["observedGeneration"] = parent.generation();
  return made;
}

v1::Condition EngineCondition(const Spec& spec, const absl::Status& problem) {
  const Reason reason = problem.ok() ? Reason::kReconciled : ReasonOf(problem);
  v1::Condition condition;
  condition.set_type(spec.ready_condition);
  condition.set_status(problem.ok() ? v1::Condition::STATUS_TRUE
                       : reason == Reason::kPaused
                           ? v1::Condition::STATUS_UNSPECIFIED
                           : v1::Condition::STATUS_FALSE);
  condition.set_reason(NameOf(reason));
  condition.set_message(problem.ok() ? "The last pass succeeded."
                                     : problem.message());
  return condition;
}

}  // namespace

bool IsReason(std::string_view text) {
  return !text.empty() && text.size() <= 128 && absl::ascii_isalpha(text[0]) &&
         std::ranges::all_of(
             text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

absl::Time TimeOf(std::string_view timestamp) {
  absl::Time time;
  return absl::ParseTime(absl::RFC3339_full, timestamp, &time, nullptr)
             ? time
             : absl::InfinitePast();
}

absl::StatusOr<StatusWish> StatusWish::Of(const v1::ReconcileResponse& reply) {
  const auto invalid = [](const auto&... parts) {
    return Problem(Reason::kInvalidReply, absl::StrCat(parts...));
  };
  StatusWish wish;
  if (!reply.status().empty()) {
    absl::StatusOr<json::Value> status = json::ParseObject(reply.status());
    if (!status.ok())
      return invalid("the status is ", status.status().message());
    wish.fields = std::move(status->get_object());
    // It may have been handed back as it was given.
    wish.fields->erase("conditions");
  }
  if (reply.conditions_size() > 64 || reply.events_size() > 16) {
    return invalid("a reply has at most 64 conditions and 16 events");
  }
  std::set<std::string_view> types;
  for (const v1::Condition& condition : reply.conditions()) {
    if (!kube::IsLabelKey(condition.type()) || !IsReason(condition.reason()) ||
        !types.insert(condition.type()).second) {
      return invalid("the condition \"", Shorten(condition.type(), 64),
                     "\" needs a type of its own and a CamelCase reason");
    }
  }
  for (const v1::Event& event : reply.events()) {
    if (!IsReason(event.reason()))
      return invalid("an event needs a CamelCase reason");
  }
  if (reply.complete() || wish.fields || !reply.children().empty() ||
      !reply.conditions().empty()) {
    wish.conditions.emplace(reply.conditions().begin(),
                            reply.conditions().end());
  }
  return wish;
}

std::optional<json::Object> PlanStatus(const Spec& spec, const Parent& parent,
                                       const StatusWish& wish,
                                       const absl::Status& problem,
                                       absl::Time now) {
  json::Value owned = json::Object();
  if (const auto* fields =
          AppliedFields(parent.object(), spec.FieldManager(), "status")) {
    if (const json::Value& ours = json::At(*fields, {"f:status"});
        ours.is_object()) {
      owned = Extract(json::At(parent.object(), {"status"}), ours);
    }
  }
  json::Array conditions = json::ArrayAt(owned, {"conditions"});
  if (wish.conditions) {
    conditions.clear();
    for (const v1::Condition& condition : *wish.conditions) {
      conditions.push_back(MakeCondition(parent, condition, now));
    }
  }
  auto* ready =
      std::ranges::find_if(conditions, [&](const json::Value& condition) {
        return json::StringAt(condition, {"type"}) == spec.ready_condition;
      });
  if (ready == conditions.end()) {
    conditions.push_back(
        MakeCondition(parent, EngineCondition(spec, problem), now));
  } else if (!problem.ok() ||
             (!wish.conditions &&
              IsEngineReason(json::StringAt(*ready, {"reason"})))) {
    *ready = MakeCondition(parent, EngineCondition(spec, problem), now);
  }
  json::Object status = wish.fields.value_or(json::ObjectAt(owned, {}));
  status["conditions"] = std::move(conditions);
  if (Comparable(status) == Comparable(owned)) return std::nullopt;
  return status;
}

bool IsObserved(const Spec& spec, const json::Value& parent) {
  const json::Value& ready = ConditionOf(parent, spec.ready_condition);
  return ready.is_object() &&
         json::IntAt(ready, {"observedGeneration"}) ==
             json::IntAt(parent, {"metadata", "generation"});
}

json::Value MakeEvent(const Spec& spec, const Parent& parent,
                      const v1::Event& event, absl::Time now) {
  const ObjectId& id = parent.id();
  const std::string message = Shorten(event.message(), kMaxMessageBytes);
  const std::string name = absl::StrCat(
      spec.name, ".",
      pki::ShortDigest(absl::StrCat(parent.uid(), " ", parent.generation(), " ",
                                    event.reason(), " ", message)));
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata",
           {{"name", name}, {"namespace", id.ns.empty() ? "default" : id.ns}}},
          {"involvedObject",
           {{"apiVersion", spec.parent.api_version},
            {"kind", id.kind},
            {"namespace", id.ns},
            {"name", id.name},
            {"uid", parent.uid()}}},
          {"type", event.warning() ? "Warning" : "Normal"},
          {"reason", event.reason()},
          {"message", message},
          {"source", json::Object{{"component", spec.FieldManager()}}},
          {"firstTimestamp", Timestamp(now)},
          {"lastTimestamp", Timestamp(now)},
          {"count", 1}};
}

}  // namespace trimtab::engine
