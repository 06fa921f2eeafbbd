#include "services/orchestrator/checked_kind.h"

#include "absl/status/status_macros.h"
#include "services/orchestrator/asker.h"

namespace trimtab::orchestrator {
namespace {

using Check = std::function<absl::Status(const json::Value&)>;

class CheckedKind : public BuiltIn {
 public:
  CheckedKind(engine::Spec spec, Check check)
      : spec_(std::move(spec)), check_(std::move(check)) {}

  engine::Spec MakeSpec() override { return spec_; }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::Parse(request.parent()));
    if (const absl::Status status = check_(object); !status.ok())
      return absl::InvalidArgumentError(status.message());
    v1::ReconcileResponse reply;
    engine::AddCondition(reply, "Ready", true, "Valid", "It can be used.");
    return reply;
  }

 private:
  const engine::Spec spec_;
  const Check check_;
};

}  // namespace

std::shared_ptr<BuiltIn> MakeCheckedKind(const Context& context,
                                         std::string_view owner,
                                         std::string_view name,
                                         std::string kind, Check check) {
  return std::make_shared<CheckedKind>(
      context.SpecOf(owner, name, OwnKind(std::move(kind))), std::move(check));
}

}  // namespace trimtab::orchestrator
