#include "services/orchestrator/memory.h"

namespace trimtab::orchestrator {

Memory::Memory(const engine::Parent& parent,
               std::initializer_list<std::string_view> fields)
    : parent_(parent), recalled_(json::Object()) {
  const json::Value& status = json::At(parent.object(), {"status"});
  const json::Value stored =
      json::Parse(json::StringAt(parent.object(),
                                 {"metadata", "annotations", kStateAnnotation}))
          .value_or(nullptr);
  annotated_ =
      json::StringAt(stored, {"name"}) == parent.id().name &&
      json::IntAt(stored, {"serial"}) >= json::IntAt(status, {"serial"});
  const json::Value& source = annotated_ ? stored : status;
  serial_ = json::IntAt(source, {"serial"});
  if (serial_ == 0) return;
  for (const std::string_view field : fields) {
    if (const json::Value& value = json::At(source, {field}); !value.is_null())
      recalled_.get_object()[field] = value;
  }
}

void Memory::Save(v1::ReconcileResponse& reply, json::Object state,
                  const json::Object& more) const {
  const bool changed = state != recalled_.get_object();
  if (changed || serial_ > 0) state["serial"] = serial_ + (changed ? 1 : 0);
  if (changed || (serial_ > 0 && !annotated_)) {
    json::Object stored = state;
    stored["name"] = parent_.id().name;
    engine::Annotate(*reply.mutable_patches(), parent_.object(),
                     kStateAnnotation, json::Value(json::Serialize(stored)));
  }
  for (const auto& [name, value] : more) state[name] = value;
  reply.set_status(json::Serialize(state));
}

}  // namespace trimtab::orchestrator
