#include "libs/engine/pass_state.h"

#include <algorithm>

#include "absl/status/status_macros.h"

namespace trimtab::engine {

absl::Status PassState::Wait(Reason reason, std::vector<std::string> what) {
  result.waits = true;
  result.waiting_for = std::move(what);
  return Problem(reason, Summarize(result.waiting_for));
}

absl::StatusOr<KindFacts> PassState::Describe(const Kind& kind,
                                              std::string_view ns) {
  ABSL_ASSIGN_OR_RETURN(const View* view, parts.outlook.Children(kind, ns));
  ABSL_RETURN_IF_ERROR(view->health());
  return view->facts();
}

absl::Status PassState::PatchParent(std::span<const json::Value> patches) {
  for (const json::Value& patch : patches)
    ABSL_RETURN_IF_ERROR(own.Patch(patch));
  return absl::OkStatus();
}

absl::Status PassState::Delete(
    const std::vector<const json::Value*>& children) {
  using Write = cluster::api::Write;
  std::vector<Order> orders;
  for (const json::Value* child : children) {
    ABSL_ASSIGN_OR_RETURN(
        View * view,
        parts.outlook.Children(Kind::Of(*child), ObjectId::Of(*child).ns));
    Order order =
        IsProtected(*child)
            ? Order::On(*child, Write::VERB_MERGE_PATCH, Unprotect(*child),
                        view, "release")
            : Order::On(*child, Write::VERB_DELETE, nullptr, view, "delete");
    orders.push_back(std::move(order).As(parts.outlook.account()));
  }
  return parts.writer.SendAll(orders);
}

absl::Duration Delay(double seconds, absl::Duration otherwise) {
  return seconds > 0 ? std::max(absl::Seconds(seconds), absl::Milliseconds(10))
                     : otherwise;
}

}  // namespace trimtab::engine
