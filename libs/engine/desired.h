// A reconciler's reply, checked as a whole and made ready to write.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "libs/engine/marks.h"
#include "libs/engine/spec.h"
#include "trimtab/orchestrator/v1/reconciler.pb.h"

namespace trimtab::engine {

namespace v1 = ::trimtab::orchestrator::v1;

struct KindFacts {
  bool namespaced = true;
  bool has_status = false;  // As a subresource.
};

struct DesiredChild {
  Kind kind;
  KindFacts facts;
  ObjectId id;
  // As it is applied: with its marks, its owner reference and its hash.
  json::Value object;
  v1::Child::Update update = v1::Child::UPDATE_UNSPECIFIED;
  bool retain = false;
  bool irreplaceable = false;
  bool protect = false;
  std::vector<size_t> after;  // Indices of other children.

  // Whether only our finalizer can make it go with the parent.
  bool NeedsFinalizer(const Parent& parent) const {
    return !retain && !parent.CanOwn(id.ns);
  }
};

// `describe` fails for a kind that the controller may not have as a child. Any
// fault of the reply itself is the problem InvalidReply.
absl::StatusOr<std::vector<DesiredChild>> ReadChildren(
    const Spec& spec, const Parent& parent, const v1::ReconcileResponse& reply,
    absl::FunctionRef<absl::StatusOr<KindFacts>(const Kind&)> describe);

}  // namespace trimtab::engine
