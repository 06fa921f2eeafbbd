#include "services/orchestrator/claims/claims.h"

#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/crds.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "services/orchestrator/brake_report.h"
#include "services/orchestrator/claims/compositions.h"
#include "services/orchestrator/claims/roles.h"
#include "services/orchestrator/claims/supervisor.h"
#include "services/orchestrator/claims/teardown.h"
#include "services/orchestrator/patience.h"

namespace trimtab::orchestrator::claims {
namespace {

using engine::AddCondition;
using Info = v1::ControllerInfo;

constexpr char kCrd[] = "CustomResourceDefinition";

// The composite's half of a definition, or the claim's.
struct Half {
  const char* condition;
  const char* reason;  // When it is true.
  const char* type_field;
  engine::Kind kind;
  std::string controller;
  json::Value crd;  // As it is; null if there is none.
};

std::vector<Half> HalvesOf(const logic::Definition& definition) {
  std::vector<Half> halves = {{"Established", "WatchingCompositeResource",
                               kCompositeType, definition.composite,
                               definition.CompositeController()}};
  if (definition.claim) {
    halves.push_back({"Offered", "WatchingCompositeResourceClaim", kClaimType,
                      *definition.claim, definition.ClaimController()});
  }
  return halves;
}

Info Waiting(const Half& half, std::string_view reason,
             std::string_view message) {
  Info info;
  info.set_name(half.controller);
  info.set_state(Info::STATE_WAITING);
  info.set_reason(reason);
  info.set_message(message);
  return info;
}

// Whether the kind is served, and the suite has been given rights on it.
bool IsWatchable(const Half& half, const v1::ReconcileRequest& request,
                 const std::string& definition) {
  const auto has = [](const json::Array& list, std::string_view member,
                      const json::Value& value) {
    return std::ranges::any_of(list, [&](const json::Value& it) {
      return json::At(it, {member}) == value;
    });
  };
  const std::string role = SuiteRoleName(definition);
  const std::string& api_version = half.kind.api_version;
  return engine::Holds(half.crd, "Established") &&
         has(json::ArrayAt(half.crd, {"spec", "versions"}), "name",
             json::Value(api_version.substr(api_version.find('/') + 1))) &&
         has(json::ArrayAt(engine::FindChild(request, "ClusterRole", "", role),
                           {"rules"}),
             "resources",
             json::Array(1, json::At(half.crd, {"spec", "names", "plural"}))) &&
         !engine::FindChild(request, "ClusterRoleBinding", "", role).is_null();
}

class Definitions : public BuiltIn {
 public:
  explicit Definitions(const Context& context) : context_(context) {}

  engine::Spec MakeSpec() override {
    return spec_ = {
               .name = "suite.definitions",
               .parent = {engine::kApiVersion, logic::kDefinitionKind},
               .finalizes = [](const json::Value&) { return true; },
               .children = {{"apiextensions.k8s.io/v1", kCrd},
                            {"rbac.authorization.k8s.io/v1", "ClusterRole"},
                            {"rbac.authorization.k8s.io/v1",
                             "ClusterRoleBinding"}},
               .account = DefinitionsAccount(context_),
               // With them, a foreground deletion would take the CRDs, and
               // every instance, whatever our finalizer says.
               .owner_references = false,
               .workers = 4};
  }

  void Start(engine::Controller& self) override {
    supervisor_.emplace(context_, self);
    const auto compositions = StartCompositions(context_);
    compositions_ = compositions->spec().name;
    context_.roster.Put(
        {.name = compositions_, .built_in = true, .controller = compositions});
  }

  void Stop() override {
    context_.roster.Remove(compositions_);
    supervisor_.reset();
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::Parse(request.parent()));
    ABSL_ASSIGN_OR_RETURN(const auto crds, logic::RenderCrds(object));
    const logic::Definition definition = logic::Definition::Read(object);

    // It is never complete: pruning a CRD would delete its objects.
    v1::ReconcileResponse reply;
    reply.set_provisional(true);
    std::vector<Half> halves = HalvesOf(definition);
    std::vector<json::Value> own;
    for (size_t i = 0; i < crds.size(); ++i) {
      engine::AddChild(reply, crds[i]);
      halves[i].crd = engine::FindChild(request, kCrd, "",
                                        engine::ObjectId::Of(crds[i]).name);
      if (!halves[i].crd.is_null()) own.push_back(crds[i]);
    }
    for (const json::Value& role :
         RolesFor(definition.name, own, ClaimsAccount(context_)))
      engine::AddChild(reply, role);
    Report(request, object, halves, reply);
    return reply;
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    return TearDown(context_, spec_, request, stop);
  }

 private:
  Info InfoOf(const Half& half, bool watchable) const {
    const json::Value& names = engine::ConditionOf(half.crd, "NamesAccepted");
    if (json::StringAt(names, {"status"}) == "False") {
      return Waiting(half, "NamesNotAccepted",
                     absl::StrCat("Another CRD of the group has a name of ",
                                  half.kind.kind,
                                  "'s: ", json::StringAt(names, {"message"})));
    }
    const auto entry = context_.roster.Find(half.controller);
    if (!watchable || !entry ||
        (entry->controller && entry->controller->spec().parent != half.kind))
      return Waiting(half, "Starting", "");
    return entry->Info();
  }

  void Report(const v1::ReconcileRequest& request, const json::Value& object,
              const std::vector<Half>& halves, v1::ReconcileResponse& reply) {
    const json::Object& told =
        json::ObjectAt(object, {"status", "controllers"});
    json::Object types = told;
    bool excused = false;
    bool in_use = false;
    bool braked = false;
    std::optional<v1::Condition> trouble;
    for (const Half& half : halves) {
      const bool watchable =
          IsWatchable(half, request, engine::ObjectId::Of(object).name);
      if (watchable) types[half.type_field] = half.kind.ToJson();
      const Info info = InfoOf(half, watchable);
      excused |= patience_.Excuses(info);
      in_use |= info.parents() > 0;
      braked |= info.prune_braked();
      const bool runs = info.state() == Info::STATE_RUNNING;
      AddCondition(
          reply, half.condition, runs, runs ? half.reason : info.reason(),
          runs ? half.kind.kind + " is served, and its controller runs."
          : info.reason() == "Starting" ? half.kind.kind + " is starting."
                                        : info.message());
      if (!runs && !trouble) trouble = *reply.conditions().rbegin();
    }
    reply.set_status(json::Serialize(json::Object{{"controllers", types}}));
    if (excused) reply.set_requeue_after_seconds(5);
    reply.set_pending(excused && types == told);

    // The policy that refuses a deletion reads this.
    if (in_use || !trouble) {
      AddCondition(reply, "InUse", in_use,
                   in_use ? "HasInstances" : "NoInstances",
                   in_use ? "It has claims or composites."
                          : "It has no claim and no composite.");
    } else if (const json::Value& before = engine::ConditionOf(object, "InUse");
               before.is_object()) {
      engine::CopyCondition(reply, before);
    }
    if (braked) ReportBrake(reply);
    if (trouble) {
      AddCondition(reply, "Ready", false, trouble->reason(),
                   trouble->message());
    } else if (braked) {
      AddCondition(reply, "Ready", false, kBrakeCondition, kBraked);
    } else {
      AddCondition(reply, "Ready", true, "Running", "Its kinds can be used.");
    }
  }

  const Context& context_;
  engine::Spec spec_;
  std::string compositions_;
  std::optional<Supervisor> supervisor_;
  Patience patience_;
};

}  // namespace

std::shared_ptr<BuiltIn> Make(const Context& context) {
  return std::make_shared<Definitions>(context);
}

}  // namespace trimtab::orchestrator::claims
