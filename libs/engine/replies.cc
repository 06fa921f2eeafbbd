#include "libs/engine/replies.h"

#include <algorithm>

namespace trimtab::engine {

void AddCondition(v1::ReconcileResponse& reply, std::string_view type,
                  bool holds, std::string_view reason,
                  std::string_view message) {
  v1::Condition& condition = *reply.add_conditions();
  condition.set_type(type);
  condition.set_status(holds ? v1::Condition::STATUS_TRUE
                             : v1::Condition::STATUS_FALSE);
  condition.set_reason(reason);
  condition.set_message(message);
}

void CopyCondition(v1::ReconcileResponse& reply, const json::Value& condition) {
  const std::string_view status = json::StringAt(condition, {"status"});
  AddCondition(reply, json::StringAt(condition, {"type"}), status == "True",
               json::StringAt(condition, {"reason"}),
               json::StringAt(condition, {"message"}));
  if (status == "Unknown") reply.mutable_conditions()->rbegin()->clear_status();
}

v1::Child& AddChild(v1::ReconcileResponse& reply, const json::Value& object) {
  v1::Child& child = *reply.add_children();
  child.set_object(json::Serialize(object));
  return child;
}

void AddWarning(v1::ReconcileResponse& reply, std::string_view reason,
                std::string_view message) {
  v1::Event& event = *reply.add_events();
  event.set_warning(true);
  event.set_reason(reason);
  event.set_message(message);
}

v1::ReconcileResponse NotReady(std::string_view reason,
                               std::string_view message) {
  v1::ReconcileResponse reply;
  AddCondition(reply, "Ready", false, reason, message);
  return reply;
}

void RequeueAfter(v1::ReconcileResponse& reply, absl::Duration delay) {
  const double seconds =
      absl::ToDoubleSeconds(std::max(delay, absl::Milliseconds(1)));
  if (reply.requeue_after_seconds() == 0 ||
      seconds < reply.requeue_after_seconds())
    reply.set_requeue_after_seconds(seconds);
}

void RequeueAt(v1::ReconcileResponse& reply, absl::Time time, absl::Time now) {
  // Timers follow another clock than dates, and that one may drift or be set.
  if (time != absl::InfiniteFuture())
    RequeueAfter(reply, std::min(time - now, absl::Hours(1)));
}

void KeepChild(v1::ReconcileResponse& reply, const json::Value& child) {
  AddChild(reply,
           Named(Kind::Of(child), json::StringAt(child, {"metadata", "name"})))
      .set_update(v1::Child::UPDATE_KEEP);
}

json::Value Named(const Kind& kind, std::string_view name) {
  json::Value object = kind.ToJson();
  json::Ensure(object, {"metadata", "name"}) = name;
  return object;
}

std::vector<json::Value> ChildrenOf(const v1::ReconcileRequest& request,
                                    std::string_view kind,
                                    std::string_view ns) {
  std::vector<json::Value> children;
  for (const std::string& text : request.children()) {
    json::Value child = json::Parse(text).value_or(nullptr);
    if (json::StringAt(child, {"kind"}) == kind &&
        json::StringAt(child, {"metadata", "namespace"}) == ns)
      children.push_back(std::move(child));
  }
  return children;
}

json::Value FindChild(const v1::ReconcileRequest& request,
                      std::string_view kind, std::string_view ns,
                      std::string_view name) {
  for (json::Value& child : ChildrenOf(request, kind, ns)) {
    if (json::StringAt(child, {"metadata", "name"}) == name)
      return std::move(child);
  }
  return nullptr;
}

bool SameNeed(const v1::Need& left, const v1::Need& right) {
  return left.name() == right.name() && left.kind() == right.kind() &&
         left.api_version() == right.api_version() &&
         left.namespace_() == right.namespace_() &&
         left.label_selector() == right.label_selector();
}

const v1::Related* Require(const v1::ReconcileRequest& request,
                           v1::ReconcileResponse& reply, const Kind& kind,
                           std::string_view name, std::string_view selector) {
  return Require(request.related(), *reply.mutable_needs(),
                 MakeNeed(kind, "", name, selector));
}

const v1::Related* Require(
    const google::protobuf::RepeatedPtrField<v1::Related>& answers,
    google::protobuf::RepeatedPtrField<v1::Need>& needs, const v1::Need& need) {
  if (std::ranges::none_of(needs, std::bind_front(SameNeed, std::cref(need))))
    *needs.Add() = need;
  for (const v1::Related& answer : answers) {
    if (SameNeed(answer.need(), need)) return &answer;
  }
  return nullptr;
}

v1::Need MakeNeed(const Kind& kind, std::string_view ns, std::string_view name,
                  std::string_view selector) {
  v1::Need need;
  need.set_api_version(kind.api_version);
  need.set_kind(kind.kind);
  need.set_namespace_(ns);
  need.set_name(name);
  need.set_label_selector(selector);
  return need;
}

json::Value FirstOf(const v1::Related& answer) {
  if (answer.objects().empty()) return nullptr;
  return json::Parse(answer.objects(0)).value_or(nullptr);
}

std::vector<json::Value> AllOf(const v1::Related& answer) {
  std::vector<json::Value> objects;
  objects.reserve(answer.objects_size());
  for (const std::string& text : answer.objects())
    objects.push_back(json::Parse(text).value_or(nullptr));
  return objects;
}

void Annotate(google::protobuf::RepeatedPtrField<v1::Patch>& patches,
              const json::Value& target, std::string_view key,
              const json::Value& value) {
  json::Value patch;
  json::Ensure(patch, {"metadata", "annotations", key}) = value;
  AddPatch(patches, target, patch);
}

v1::Patch& AddPatch(google::protobuf::RepeatedPtrField<v1::Patch>& patches,
                    const json::Value& target, const json::Value& merge_patch) {
  v1::Patch& patch = *patches.Add();
  *patch.mutable_target() = ReferenceTo(target);
  patch.set_merge_patch(json::Serialize(merge_patch));
  return patch;
}

v1::Reference ReferenceTo(const json::Value& object) {
  v1::Reference reference;
  reference.set_api_version(json::StringAt(object, {"apiVersion"}));
  reference.set_kind(json::StringAt(object, {"kind"}));
  reference.set_namespace_(json::StringAt(object, {"metadata", "namespace"}));
  reference.set_name(json::StringAt(object, {"metadata", "name"}));
  return reference;
}

}  // namespace trimtab::engine
