#include "services/orchestrator/asker.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "libs/engine/problem.h"

namespace trimtab::orchestrator {

const v1::Related& Asker::Ask(const v1::Need& need) {
  const v1::Related* answer = engine::Require(answers_, needs_, need);
  complete_ &= answer != nullptr;
  return answer == nullptr ? v1::Related::default_instance() : *answer;
}

std::vector<json::Value> Asker::All(const engine::Kind& kind,
                                    std::string_view ns,
                                    std::string_view selector) {
  return engine::AllOf(Ask(engine::MakeNeed(kind, ns, "", selector)));
}

json::Value Asker::One(const engine::Kind& kind, std::string_view name,
                       std::string_view ns) {
  // A need with no name would be for all.
  if (name.empty()) return nullptr;
  return engine::FirstOf(Ask(engine::MakeNeed(kind, ns, name)));
}

std::vector<json::Value> Asker::Mentioning(const engine::Kind& kind,
                                           std::string_view ns,
                                           std::string_view word) {
  std::vector<json::Value> objects;
  for (const std::string& text :
       Ask(engine::MakeNeed(kind, ns, "")).objects()) {
    if (absl::StrContains(text, word))
      objects.push_back(json::Parse(text).value_or(nullptr));
  }
  return objects;
}

const json::Value& EntryOf(const json::Array& list, std::string_view key,
                           std::string_view value) {
  for (const json::Value& entry : list) {
    if (json::StringAt(entry, {key}) == value) return entry;
  }
  static const json::Value none;
  return none;
}

void HoldFor(const std::vector<json::Value>& users,
             v1::FinalizeResponse& reply) {
  std::vector<std::string> names;
  names.reserve(users.size());
  for (const json::Value& user : users)
    names.push_back(engine::ObjectId::Of(user).ToString());
  std::ranges::sort(names);
  reply.set_done(names.empty());
  reply.set_message("it is in use by " + engine::Summarize(names));
  // The watch tells when one goes.
  reply.set_requeue_after_seconds(3600);
}

bool Selects(const json::Value& selector, const json::Value& object) {
  const auto parsed = engine::ReadSelector(selector);
  return selector.is_object() && parsed.ok() &&
         parsed->Matches(engine::LabelsOf(object));
}

}  // namespace trimtab::orchestrator
