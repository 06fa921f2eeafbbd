#include "services/orchestrator/claims/compositions.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/definition.h"
#include "libs/engine/replies.h"
#include "services/orchestrator/claims/accounts.h"

namespace trimtab::orchestrator::claims {
namespace {

engine::Kind Definitions() {
  return {engine::kApiVersion, logic::kDefinitionKind};
}

class Compositions : public engine::Reconciler {
 public:
  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value composition,
                          json::Parse(request.parent()));
    const engine::Kind type =
        engine::Kind::Of(json::At(composition, {"spec", "compositeTypeRef"}));
    v1::ReconcileResponse reply;
    const v1::Related* all = engine::Require(request, reply, Definitions(), "");
    if (all == nullptr) return reply;
    for (const std::string& text : all->objects()) {
      // Definitions are large, and most are of other kinds.
      if (text.find(type.kind) == std::string::npos) continue;
      ABSL_ASSIGN_OR_RETURN(const json::Value object, json::Parse(text));
      const logic::Definition definition = logic::Definition::Read(object);
      if (definition.composite != type) continue;
      engine::AddCondition(
          reply, "Ready", true, "Usable",
          absl::StrCat("The composites of ", definition.name, " can use it."));
      return reply;
    }
    engine::AddCondition(
        reply, "Ready", false, "NoDefinition",
        absl::StrCat("No CompositeResourceDefinition has ", type.kind, " in ",
                     type.api_version, " as its referenceable version."));
    return reply;
  }
};

}  // namespace

std::shared_ptr<engine::Controller> StartCompositions(const Context& context) {
  return std::make_shared<engine::Controller>(
      engine::Spec{.name = "suite.compositions",
                   .parent = {engine::kApiVersion, logic::kCompositionKind},
                   .related = {{.kind = Definitions()}},
                   .account = DefinitionsAccount(context),
                   .workers = 1},
      std::make_shared<Compositions>(),
      engine::Controller::Environment{context.cluster, context.leading});
}

}  // namespace trimtab::orchestrator::claims
