#include "services/orchestrator/claims/supervisor.h"

#include "absl/algorithm/container.h"
#include "absl/log/log.h"
#include "libs/claims/binding.h"
#include "libs/claims/composer.h"
#include "libs/claims/remote_steps.h"
#include "services/orchestrator/brake_report.h"

namespace trimtab::orchestrator::claims {
namespace {

constexpr char kProbeSpec[] = R"({
    "compositeTypeRef":{"apiVersion":"example.org/v1","kind":"Probe"},
    "pipeline":[{"step":"probe","function":{"address":"localhost:1"}}],
    "serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"}})";

class Binder : public engine::Reconciler {
 public:
  explicit Binder(logic::Definition definition)
      : definition_(std::move(definition)) {}

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    return logic::Bind(definition_, request);
  }

 private:
  const logic::Definition definition_;
};

logic::Callees CalleesIn(const Context& context) {
  logic::Callees callees =
      logic::RemoteSteps([&context](const logic::Step& step) {
        return context.Callee(step.address, step.peer);
      });
  callees.has_status = [&context](const engine::Kind& kind) {
    cluster::api::DescribeRequest request;
    *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    const auto description = context.cluster.Describe(request, {});
    return !description.ok() ||
           absl::c_linear_search(description->subresources(), "status");
  };
  return callees;
}

}  // namespace

bool IsStopped(const engine::Parent& definition) {
  return definition.deleting() &&
         json::StringAt(definition.object(),
                        {"metadata", "annotations", kStoppedAnnotation}) ==
             definition.uid();
}

Supervisor::Supervisor(const Context& context, engine::Controller& reporter)
    : context_(context),
      reporter_(reporter),
      follower_(std::make_shared<Follower>(
          context.cluster,
          Follower::Options{
              .kind = logic::kDefinitionKind,
              .account = DefinitionsAccount(context),
              .probe_kind = logic::kCompositionKind,
              .probe_spec = kProbeSpec,
              .follow = std::bind_front(&Supervisor::Follow, this)})) {
  follower_->Start();
}

Supervisor::~Supervisor() {
  follower_->Stop();
  while (!running_.empty()) Remove(std::string(running_.begin()->first));
}

void Supervisor::Remove(const std::string& name) {
  const auto before = running_.extract(name);
  if (before.empty()) return;
  context_.roster.Remove(before.mapped().ClaimController());
  context_.roster.Remove(before.mapped().CompositeController());
  LOG(INFO) << "stopped the controllers of " << name;
}

std::shared_ptr<engine::Controller> Supervisor::Start(
    const logic::Definition& definition, bool claims) {
  engine::Spec spec =
      claims ? definition.ClaimSpec() : definition.CompositeSpec();
  spec.account = ClaimsAccount(context_);
  LOG(INFO) << "started the controller " << spec.name;
  return std::make_shared<engine::Controller>(
      std::move(spec),
      claims ? std::make_unique<Binder>(definition)
             : logic::MakeComposer(definition, CalleesIn(context_)),
      engine::Controller::Environment{
          context_.cluster, context_.leading,
          [follower = follower_, name = definition.name] {
            follower->Touch(name);
          }});
}

void Supervisor::Follow(const std::string& name, const engine::Parent& object,
                        const absl::Status& policy) {
  const json::Value& types =
      json::At(object.object(), {"status", "controllers"});
  // Until the CRDs have caught up with an edit, the old version is watched.
  logic::Definition wanted = logic::Definition::Read(object.object());
  wanted.composite = engine::Kind::Of(json::At(types, {kCompositeType}));
  wanted.claim.reset();
  if (json::At(types, {kClaimType}).is_object())
    wanted.claim = engine::Kind::Of(json::At(types, {kClaimType}));

  const bool runs =
      !wanted.composite.kind.empty() && !object.paused() && !IsStopped(object);
  if (const auto before = running_.find(name);
      before != running_.end() && (!runs || before->second != wanted))
    Remove(name);
  if (runs) running_[name] = wanted;

  for (const bool claims : {false, true}) {
    if (!runs || (claims && !wanted.claim)) continue;
    Roster::Entry entry{.name = claims ? wanted.ClaimController()
                                       : wanted.CompositeController(),
                        .built_in = true,
                        .uid = std::string(object.uid()),
                        .braked = !claims && WasBraked(object)};
    if (policy.ok()) {
      entry.controller =
          context_.roster.Find(entry.name).value_or(entry).controller;
      if (entry.controller == nullptr) entry.controller = Start(wanted, claims);
    } else {
      entry.state = v1::ControllerInfo::STATE_WAITING;
      entry.reason = "PolicyNotEnforced";
      entry.message = policy.message();
    }
    context_.roster.Put(std::move(entry));
  }
  reporter_.Trigger(store::KeyOf("", name), "its controllers' state changed");
}

}  // namespace trimtab::orchestrator::claims
