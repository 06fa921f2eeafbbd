// The controller of the kind Certificate.
#include <atomic>

#include "absl/status/status_macros.h"
#include "libs/engine/policy_probe.h"
#include "services/certificates/controllers.h"
#include "services/certificates/issuer.h"
#include "services/certificates/refusal.h"
#include "services/certificates/workloads.h"

namespace trimtab::certificates {
namespace {

constexpr char kProbeSpec[] =
    R"({"authority":"trimtab","secretName":"probe","commonName":"probe","serviceAccountName":"trimtab-policy-probe"})";

engine::Kind Namespaces() { return {"v1", "Namespace"}; }

class CertificateReconciler : public engine::Reconciler {
 public:
  CertificateReconciler(const Context& context, Backends backends)
      : context_(context), backends_(std::move(backends)) {}

  absl::StatusOr<ReconcileResponse> Reconcile(
      const ReconcileRequest& request, const std::stop_token& stop) override {
    ReconcileResponse reply;
    const absl::Status outcome = Run(request, stop, reply);
    if (RefusalIn(outcome) == "Forbidden" ||
        RefusalIn(outcome) == "PolicyNotEnforced")
      engine::RequeueAfter(reply, kRightsRetry);
    return Conclude(std::move(reply), outcome);
  }

 private:
  absl::Status Run(const ReconcileRequest& request, const std::stop_token& stop,
                   ReconcileResponse& reply) {
    const Settings& settings = context_.settings;
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::Parse(request.parent()));
    const Placement placement = Placement::Read(json::At(object, {"spec"}));
    // A Secret never goes back to an earlier step because our cache lags.
    ABSL_ASSIGN_OR_RETURN(
        const AuthorityPtr authority,
        context_.keyring.Find(
            placement.authority,
            EpochOf(engine::FindChild(request, "Secret",
                                      engine::ObjectId::Of(object).ns,
                                      placement.secret_name)),
            stop));
    if (!authority->spec.ok()) {
      return Refusal("AuthorityNotReady", "the CertificateAuthority " +
                                              authority->name +
                                              " has an invalid spec");
    }
    const AuthoritySpec& rules = *authority->spec;

    Applicant applicant{.ns = engine::ObjectId::Of(object).ns,
                        .account = placement.account};
    const Workload stateful_set = {{"apps/v1", "StatefulSet"},
                                   placement.stateful_set};
    // Of workloads, only the wake-up is used: they are read as the account.
    bool answered =
        stateful_set.name.empty() ||
        engine::Require(request, reply, stateful_set.kind, stateful_set.name);
    for (const Workload& each : placement.restart)
      answered &=
          engine::Require(request, reply, each.kind, each.name) != nullptr;
    if (rules.policy.NeedsLabels()) {
      const engine::v1::Related* found =
          engine::Require(request, reply, Namespaces(), applicant.ns);
      if (found == nullptr) return absl::OkStatus();
      if (found->objects().empty())
        return absl::UnavailableError("its namespace has not been seen yet");
      applicant.labels =
          engine::LabelsOf(json::Parse(found->objects(0)).value_or(nullptr));
    }
    if (!answered) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(rules.policy.Admits(applicant));
    if (!placement.account.empty()) ABSL_RETURN_IF_ERROR(CheckPolicy(stop));

    json::Value fields = json::At(object, {"spec"});
    if (rules.customizer) {
      ABSL_ASSIGN_OR_RETURN(
          const std::string patch,
          context_.hooks.Customize(*rules.customizer, request.parent(), stop));
      ABSL_RETURN_IF_ERROR(Customize(fields, patch));
    }
    ABSL_ASSIGN_OR_RETURN(const CertificateSpec spec,
                          CertificateSpec::Read(fields, settings));
    ABSL_RETURN_IF_ERROR(
        rules.policy.Allows(applicant, spec.leaf.profile, settings));

    CertificatePass pass{request,    object, placement, spec,
                         *authority, rules,  stop,      reply};
    Workloads workloads(context_, object, placement, stop);
    if (!stateful_set.name.empty()) {
      ABSL_ASSIGN_OR_RETURN(const json::Value found,
                            workloads.Read(stateful_set));
      // Its pods may outlive it.
      pass.set_missing = found.is_null();
      pass.set = pass.set_missing ? json::At(object, {"status", "perPod"})
                                  : PodsOf(found);
      if (json::StringAt(pass.set, {"statefulSet"}) == stateful_set.name) {
        ABSL_ASSIGN_OR_RETURN(
            pass.pods, PodLeaves(spec.leaf, applicant.ns, pass.set, settings));
      }
    }
    if (!backends_.contains(rules.backend))
      return absl::InvalidArgumentError("there is no backend " + rules.backend);
    ABSL_RETURN_IF_ERROR(backends_.at(rules.backend)->Provide(pass));
    return workloads.Restart(pass.content, reply);
  }

  absl::Status CheckPolicy(const std::stop_token& stop) {
    if (policy_seen_) return absl::OkStatus();
    const absl::Status status = engine::CheckImpersonationPolicy(
        context_.host.gateway(), "Certificate", context_.settings.ns,
        kProbeSpec, stop);
    if (!status.ok()) return Refusal("PolicyNotEnforced", status.message());
    policy_seen_ = true;
    return absl::OkStatus();
  }

  const Context& context_;
  const Backends backends_;
  std::atomic<bool> policy_seen_ = false;
};

}  // namespace

Blueprint Certificates(const Context& context, Backends backends) {
  return {
      {.name = kCertificatesController,
       .parent = {engine::kApiVersion, "Certificate"},
       .children = {{"v1", "Secret"}},
       .any_child_kind = true,  // cert-manager's may not be installed.
       .related = {{Namespaces()},
                   {{"apps/v1", "Deployment"}},
                   {{"apps/v1", "StatefulSet"}},
                   {{"apps/v1", "DaemonSet"}}},
       .workers = 16,
       // Only a changed secretName prunes, and no spec could release a brake.
       .prune_limits = {.percent = 100}},
      std::make_shared<CertificateReconciler>(context, std::move(backends))};
}

}  // namespace trimtab::certificates
