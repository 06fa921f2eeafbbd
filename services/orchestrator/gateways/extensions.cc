#include "services/orchestrator/gateways/extensions.h"

#include "absl/status/status_macros.h"
#include "services/orchestrator/asker.h"
#include "services/orchestrator/gateways/gateways.h"

namespace trimtab::orchestrator::gateways {
namespace {

class Extensions : public BuiltIn {
 public:
  explicit Extensions(const Context& context) : context_(context) {}

  engine::Spec MakeSpec() override {
    engine::Spec spec = context_.SpecOf(kName, "gateway-extensions",
                                        OwnKind("GatewayExtension"));
    // From the start: one that came only with its first user could come too
    // late.
    spec.finalizes = [](const json::Value&) { return true; };
    spec.related = {{.kind = OwnKind("Rollout"),
                     .label_selector = "trimtab.io/controller=suite.gateways"}};
    return spec;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest&, const std::stop_token&) override {
    v1::ReconcileResponse reply;
    engine::AddCondition(reply, "Ready", true, "Valid", "It can be used.");
    return reply;
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value extension,
                          json::Parse(request.parent()));
    v1::FinalizeResponse reply;
    HoldFor(Asker(request, reply)
                .All(OwnKind("Rollout"), "",
                     absl::StrCat(kExtensionLabelPrefix, NameOf(extension))),
            reply);
    return reply;
  }

 private:
  const Context& context_;
};

}  // namespace

std::shared_ptr<BuiltIn> MakeExtensions(const Context& context) {
  return std::make_shared<Extensions>(context);
}

}  // namespace trimtab::orchestrator::gateways
