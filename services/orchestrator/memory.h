#pragma once

#include <initializer_list>
#include <string_view>

#include "libs/engine/replies.h"

namespace trimtab::orchestrator {

// The impersonation policy guards it as it does a spec.
inline constexpr char kStateAnnotation[] = "trimtab.io/state";

// What a controller must not forget about a parent. It is kept in an
// annotation, which outlasts a restore, and in the status, which outlasts
// `kubectl replace` and an old copy applied again. A serial number tells which
// is newer.
class Memory {
 public:
  // `fields` are the members of the status that are remembered.
  Memory(const engine::Parent& parent,
         std::initializer_list<std::string_view> fields);

  // An object; empty at first, and for a copy under another name.
  const json::Value& recalled() const { return recalled_; }

  // Stores `state` before any child of the reply is written. The status becomes
  // `state` with `more` on top.
  void Save(v1::ReconcileResponse& reply, json::Object state,
            const json::Object& more = {}) const;

 private:
  const engine::Parent& parent_;
  json::Value recalled_;
  int64_t serial_ = 0;
  bool annotated_ = false;
};

}  // namespace trimtab::orchestrator
