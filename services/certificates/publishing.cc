// The controllers that put an authority's trust where others read it.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "services/certificates/controllers.h"
#include "services/certificates/injection.h"
#include "services/certificates/issuer.h"

namespace trimtab::certificates {
namespace {

class BundleReconciler : public engine::Reconciler {
 public:
  explicit BundleReconciler(const Context& context)
      : keyring_(context.keyring) {}

  absl::StatusOr<ReconcileResponse> Reconcile(
      const ReconcileRequest& request, const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value ns, json::Parse(request.parent()));
    ReconcileResponse reply;
    reply.set_complete(true);
    for (const std::string& text : request.children()) {
      ABSL_ASSIGN_OR_RETURN(const json::Value map, json::Parse(text));
      const auto authority =
          keyring_.Find(std::string(json::StringAt(
                            map, {"metadata", "labels", kAuthorityLabel})),
                        EpochOf(map), stop);
      if (absl::IsUnavailable(authority.status())) return authority.status();
      // Only an authority that says so withdraws its bundle.
      if (!authority.ok() || !IsUsable(**authority))
        engine::AddChild(reply, map).set_update(engine::v1::Child::UPDATE_KEEP);
    }
    const std::string labels = engine::LabelsOf(ns);
    for (const AuthorityPtr& authority : keyring_.All()) {
      if (!IsUsable(*authority)) continue;
      const std::optional<kube::LabelSelector>& selector =
          authority->spec->bundle_namespaces;
      if (!selector || !selector->Matches(labels)) continue;
      json::Value map = {{"apiVersion", "v1"},
                         {"kind", "ConfigMap"},
                         {"metadata", authority->spec->decoration}};
      json::Ensure(map, {"metadata", "name"}) = authority->spec->BundleName();
      json::Ensure(map, {"metadata", "annotations", kEpochAnnotation}) =
          absl::StrCat(authority->signing->epoch);
      json::Ensure(map, {"data", "ca.crt"}) = authority->signing->trust;
      engine::AddChild(reply, map);
    }
    return reply;
  }

 private:
  static bool IsUsable(const Authority& authority) {
    return authority.spec.ok() && authority.signing.ok();
  }

  Keyring& keyring_;
};

class InjectionReconciler : public engine::Reconciler {
 public:
  explicit InjectionReconciler(const Context& context)
      : keyring_(context.keyring) {}

  absl::StatusOr<ReconcileResponse> Reconcile(
      const ReconcileRequest& request, const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(const json::Value parent,
                          json::Parse(request.parent()));
    const std::string name = engine::ObjectId::Of(parent).name;
    const auto authority =
        keyring_.Find(name, json::IntAt(parent, {"status", "epoch"}), stop);
    if (absl::IsUnavailable(authority.status())) return authority.status();
    ReconcileResponse reply;
    if (!authority.ok() || !(*authority)->signing.ok()) return reply;
    for (const engine::Kind& kind : InjectableKinds()) {
      const engine::v1::Related* found = engine::Require(
          request, reply, kind, "", absl::StrCat(kInjectLabel, "=", name));
      if (found == nullptr) continue;
      for (const std::string& text : found->objects()) {
        ABSL_ASSIGN_OR_RETURN(const json::Value object, json::Parse(text));
        const json::Value changes =
            InjectionPatch(object, (*authority)->signing->trust);
        if (changes.is_null()) continue;
        engine::v1::Patch& patch = *reply.add_patches();
        patch.mutable_target()->set_api_version(kind.api_version);
        patch.mutable_target()->set_kind(kind.kind);
        patch.mutable_target()->set_name(engine::ObjectId::Of(object).name);
        patch.set_merge_patch(json::Serialize(changes));
      }
    }
    return reply;
  }

 private:
  Keyring& keyring_;
};

}  // namespace

Blueprint Bundles(const Context& context) {
  return {{.name = kBundlesController,
           .parent = {"v1", "Namespace"},
           .children = {{"v1", "ConfigMap"}},
           .ready_condition = "",
           .workers = 4,
           // No spec could release a brake, and a bundle can be made again.
           .prune_limits = {.percent = 100}},
          std::make_shared<BundleReconciler>(context)};
}

Blueprint Injections(const Context& context) {
  engine::Spec spec{.name = kInjectionsController,
                    .parent = {engine::kApiVersion, "CertificateAuthority"},
                    .ready_condition = "",
                    .workers = 2};
  for (const engine::Kind& kind : InjectableKinds())
    spec.related.push_back({kind, kInjectLabel});
  return {std::move(spec), std::make_shared<InjectionReconciler>(context)};
}

}  // namespace trimtab::certificates
