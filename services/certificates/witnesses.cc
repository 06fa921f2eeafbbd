#include "services/certificates/witnesses.h"

#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/writer.h"
#include "services/certificates/injection.h"

namespace trimtab::certificates {
namespace {

class Hearing {
 public:
  Hearing(const Context& context, const AuthorityPass& pass,
          const Signing& signing, bool fresh)
      : context_(context),
        pass_(pass),
        name_(pass.spec.name),
        signing_(signing),
        fresh_(fresh) {}

  absl::Status Processes() {
    ABSL_ASSIGN_OR_RETURN(
        const auto members,
        context_.members.Of(name_, fresh_, context_.host.leading_since(),
                            pass_.stop));
    for (const Acknowledgement& each : members) Weigh(each, signing_, evidence);
    if (name_ == serving::kSuiteAuthority &&
        json::StringAt(
            engine::FindChild(pass_.request, "ConfigMap", context_.settings.ns,
                              serving::kTrustConfigMap),
            {"data", "ca.crt"}) != signing_.trust) {
      evidence.laggards.push_back(absl::StrCat(
          "ConfigMap ", serving::kTrustConfigMap, ": it is not updated yet"));
    }
    return absl::OkStatus();
  }

  absl::Status Certificates() {
    ABSL_ASSIGN_OR_RETURN(
        const auto certificates,
        List({engine::kApiVersion, "Certificate"}, "",
             {"/metadata/generation", "/metadata/deletionTimestamp",
              "/spec/authority", "/spec/restart", "/status/epoch",
              "/status/conditions"}));
    std::optional<absl::StatusOr<std::set<std::string>>> owners;
    for (const json::Value& each : certificates) {
      if (json::StringAt(each, {"spec", "authority"}) != name_) continue;
      const auto has_secret = [&] {
        if (!owners) owners = SecretOwners();
        const engine::ObjectId id = engine::ObjectId::Of(each);
        return !owners->ok() ||
               (*owners)->contains(engine::GroupOfParent(id.ns, id.name));
      };
      WeighCertificate(each, has_secret, signing_, evidence);
    }
    return absl::OkStatus();
  }

  absl::Status Published() {
    if (pass_.spec.bundle_namespaces)
      ABSL_RETURN_IF_ERROR(Bundles(*pass_.spec.bundle_namespaces));
    for (const engine::Kind& kind : InjectableKinds()) {
      ABSL_ASSIGN_OR_RETURN(
          const auto objects,
          List(kind, absl::StrCat(kInjectLabel, ",", kInjectLabel, "=", name_),
               {}));
      for (const json::Value& each : objects)
        WeighInjected(each, signing_, evidence);
    }
    return absl::OkStatus();
  }

  void Check(const HookAddress& hook, Phase phase) {
    v1::CheckConvergenceRequest request;
    request.set_authority(name_);
    request.set_phase(NameOf(phase));
    request.set_epoch(signing_.epoch);
    request.set_trust(signing_.trust);
    request.set_signer(signing_.signer.certificate.Pem());
    request.mutable_unconfirmed()->Assign(evidence.unconfirmed.begin(),
                                          evidence.unconfirmed.end());
    const auto reply = context_.hooks.Check(hook, request, pass_.stop);
    if (reply.ok() && reply->converged()) {
      evidence.unconfirmed.clear();
      return;
    }
    const std::string_view why =
        reply.ok() ? reply->message() : reply.status().message();
    evidence.laggards.push_back(engine::Shorten(
        absl::StrCat("The convergence check: ", why.empty() ? "not yet" : why),
        400));
  }

  Evidence evidence;

 private:
  // Only those that we keep: anyone can put the labels on a copy.
  absl::Status Bundles(const kube::LabelSelector& selector) {
    ABSL_ASSIGN_OR_RETURN(
        const auto namespaces,
        List({"v1", "Namespace"}, "",
             {"/metadata/labels", "/metadata/deletionTimestamp"}));
    std::set<engine::ObjectId> kept;
    for (const json::Value& ns : namespaces) {
      if (!engine::IsDeleting(ns) && selector.Matches(engine::LabelsOf(ns)))
        kept.insert({{"v1", "ConfigMap"},
                     engine::ObjectId::Of(ns).name,
                     pass_.spec.BundleName()});
    }
    ABSL_ASSIGN_OR_RETURN(
        const auto bundles,
        List({"v1", "ConfigMap"}, ChildrenOf(kBundlesController), {"/data"}));
    for (const json::Value& each : bundles) {
      if (kept.contains(engine::ObjectId::Of(each)))
        WeighBundle(each, signing_, evidence);
    }
    return absl::OkStatus();
  }

  std::string ChildrenOf(const char* controller) const {
    return absl::StrCat(engine::kControllerLabel, "=", controller, ",",
                        kAuthorityLabel, "=", name_);
  }

  absl::StatusOr<std::vector<json::Value>> List(
      const engine::Kind& kind, const std::string& selector,
      const std::vector<std::string>& fields) {
    cluster::api::ListRequest request;
    *request.mutable_query()->mutable_kind() =
        cluster::MakeKind(kind.api_version, kind.kind);
    request.mutable_query()->set_label_selector(selector);
    request.mutable_query()->mutable_fields()->Assign(fields.begin(),
                                                      fields.end());
    request.set_allow_cached(!fresh_);
    return engine::ReadObjects(context_.host.gateway(), request, pass_.stop);
  }

  absl::StatusOr<std::set<std::string>> SecretOwners() {
    ABSL_ASSIGN_OR_RETURN(
        const auto secrets,
        List({"v1", "Secret"}, ChildrenOf(kCertificatesController),
             {"/metadata/labels"}));
    std::set<std::string> owners;
    for (const json::Value& secret : secrets) {
      owners.insert(store::KeyOf(
          json::StringAt(secret, {"metadata", "namespace"}),
          json::StringAt(secret,
                         {"metadata", "labels", engine::kParentLabel})));
    }
    return owners;
  }

  const Context& context_;
  const AuthorityPass& pass_;
  const std::string& name_;
  const Signing& signing_;
  const bool fresh_;
};

}  // namespace

absl::StatusOr<Evidence> Gather(const Context& context,
                                const AuthorityPass& pass, Phase phase,
                                const Signing& signing, bool fresh) {
  // Whatever appears after the lists below then starts from this step or later.
  ABSL_RETURN_IF_ERROR(
      context.keyring.Find(pass.spec.name, signing.epoch, pass.stop).status());
  Hearing hearing(context, pass, signing, fresh);
  ABSL_RETURN_IF_ERROR(hearing.Processes());
  ABSL_RETURN_IF_ERROR(hearing.Certificates());
  ABSL_RETURN_IF_ERROR(hearing.Published());
  if (pass.spec.check && hearing.evidence.laggards.empty())
    hearing.Check(*pass.spec.check, phase);
  return std::move(hearing.evidence);
}

}  // namespace trimtab::certificates
