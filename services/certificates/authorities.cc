// The controllers of the kind CertificateAuthority.
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "libs/engine/status.h"
#include "services/certificates/controllers.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {
namespace {

class AuthorityReconciler : public engine::Reconciler {
 public:
  AuthorityReconciler(const Context& context, Backends backends)
      : context_(context), backends_(std::move(backends)) {}

  absl::StatusOr<ReconcileResponse> Reconcile(
      const ReconcileRequest& request, const std::stop_token& stop) override {
    ReconcileResponse reply;
    const absl::Status outcome = Run(request, stop, reply);
    return Conclude(std::move(reply), outcome);
  }

 private:
  absl::Status Run(const ReconcileRequest& request, const std::stop_token& stop,
                   ReconcileResponse& reply) {
    const Settings& settings = context_.settings;
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::Parse(request.parent()));
    ABSL_ASSIGN_OR_RETURN(const AuthoritySpec spec,
                          AuthoritySpec::Read(object, settings));
    if (!backends_.contains(spec.backend))
      return absl::InvalidArgumentError("there is no backend " + spec.backend);
    AuthorityPass pass{request, object, spec, absl::Now(), stop, reply};
    ABSL_RETURN_IF_ERROR(backends_.at(spec.backend)->Tend(pass));
    if (spec.backend != "selfManaged" &&
        !ReadTokens(object, settings.rotate_annotations).empty()) {
      engine::AddCondition(reply, "ForceUnsupported", true, "NotSelfManaged",
                           "The annotation does nothing: only a self-managed "
                           "authority rotates.");
    }
    if (pass.signing) Describe(pass, *pass.signing);
    if (pass.status.is_object()) reply.set_status(json::Serialize(pass.status));
    return absl::OkStatus();
  }

  void Describe(AuthorityPass& pass, const Signing& signing) const {
    json::MergePatch(pass.status,
                     {{"fingerprint", signing.signer_id},
                      {"notAfter", engine::Timestamp(signing.not_after)}});
    const absl::Status valid = signing.CheckValid(pass.now);
    engine::AddCondition(pass.reply, "Ready", valid.ok(),
                         valid.ok() ? "Signing" : RefusalIn(valid),
                         valid.ok() ? "It can sign." : valid.message());
    if (pass.spec.name != serving::kSuiteAuthority) return;
    json::Value map = {{"apiVersion", "v1"},
                       {"kind", "ConfigMap"},
                       {"metadata", pass.spec.decoration},
                       {"data",
                        {{"ca.crt", signing.trust},
                         {"trustDomain", context_.settings.trust_domain}}}};
    json::Ensure(map, {"metadata", "name"}) = serving::kTrustConfigMap;
    json::Ensure(map, {"metadata", "namespace"}) = context_.settings.ns;
    engine::AddChild(pass.reply, map);
  }

  const Context& context_;
  const Backends backends_;
};

}  // namespace

absl::StatusOr<ReconcileResponse> Conclude(ReconcileResponse reply,
                                           const absl::Status& outcome) {
  if (outcome.ok()) return reply;
  const std::string reason = RefusalIn(outcome);
  if (reason.empty()) return outcome;
  ReconcileResponse refusal = engine::NotReady(reason, outcome.message());
  engine::AddWarning(refusal, reason, outcome.message());
  *refusal.mutable_needs() = reply.needs();
  refusal.set_requeue_after_seconds(reply.requeue_after_seconds());
  return refusal;
}

Blueprint Authorities(const Context& context, Backends backends, bool own) {
  engine::Spec spec{
      .name = own ? kOwnAuthorityController : kAuthoritiesController,
      .parent = {engine::kApiVersion, "CertificateAuthority"},
      .selects =
          [own](const json::Value& it) {
            return (json::StringAt(it, {"metadata", "name"}) ==
                    serving::kSuiteAuthority) == own;
          },
      .children = {{"v1", "Secret"}},
      .any_child_kind = !own,  // cert-manager's may not be installed.
      .watch_namespace = own ? context.settings.ns : "",
      .allowed_namespaces = {"*"},
      .workers = own ? 1 : 4,
      // During a rotation, every poll may have news for the status.
      .free_streak = 10'000};
  if (own) spec.children.push_back({"v1", "ConfigMap"});
  return {std::move(spec),
          std::make_shared<AuthorityReconciler>(context, std::move(backends))};
}

}  // namespace trimtab::certificates
