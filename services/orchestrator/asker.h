#pragma once

#include <string_view>
#include <vector>

#include "libs/engine/replies.h"

namespace trimtab::orchestrator {

// Reads related objects as if they were at hand, and adds the needs for them to
// the reply. What the request has not answered yet looks absent; the engine
// then ignores the reply, and calls again.
class Asker {
 public:
  template <typename Request, typename Reply>
  Asker(const Request& request, Reply& reply)
      : answers_(request.related()), needs_(*reply.mutable_needs()) {}

  // An empty `ns` is the parent's, and "*" is all.
  std::vector<json::Value> All(const engine::Kind& kind,
                               std::string_view ns = "",
                               std::string_view selector = "");
  // Null if there is none.
  json::Value One(const engine::Kind& kind, std::string_view name,
                  std::string_view ns = "");
  // For many objects of which few matter: only those whose text has `word`.
  std::vector<json::Value> Mentioning(const engine::Kind& kind,
                                      std::string_view ns,
                                      std::string_view word);

  // Whether all so far was answered. Until then, cause no effect outside.
  bool complete() const { return complete_; }

 private:
  const v1::Related& Ask(const v1::Need& need);

  const google::protobuf::RepeatedPtrField<v1::Related>& answers_;
  google::protobuf::RepeatedPtrField<v1::Need>& needs_;
  bool complete_ = true;
};

// One of Trimtab's own kinds.
inline engine::Kind OwnKind(std::string kind) {
  return {engine::kApiVersion, std::move(kind)};
}

inline std::string_view NameOf(const json::Value& object) {
  return json::StringAt(object, {"metadata", "name"});
}

// The entry of a list that has that value of `key`, or null.
const json::Value& EntryOf(const json::Array& list, std::string_view key,
                           std::string_view value);

// Makes the reply "done" if there are no `users`, and otherwise name them.
void HoldFor(const std::vector<json::Value>& users,
             v1::FinalizeResponse& reply);

// Whether a LabelSelector of the Kubernetes API is valid and matches `object`.
bool Selects(const json::Value& selector, const json::Value& object);

}  // namespace trimtab::orchestrator
