#include "services/admission/hook_spec.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace trimtab::admission {
namespace {

absl::StatusOr<Relation> ReadRelation(const json::Value& entry) {
  Relation relation{
      .name = std::string(json::StringAt(entry, {"name"})),
      .kind = engine::Kind::Of(entry),
      .label_selector = std::string(json::StringAt(entry, {"labelSelector"})),
      .all_namespaces = json::BoolAt(entry, {"allNamespaces"}),
      .field = std::string(json::StringAt(entry, {"match", "field"}))};
  ABSL_RETURN_IF_ERROR(
      kube::LabelSelector::Parse(relation.label_selector).status());
  if (json::At(entry, {"match"}).is_null()) return relation;
  ABSL_RETURN_IF_ERROR(json::ParsePointer(relation.field).status());
  ABSL_ASSIGN_OR_RETURN(relation.from, json::ParsePointer(json::StringAt(
                                           entry, {"match", "from"})));
  return relation;
}

}  // namespace

absl::StatusOr<HookSpec> HookSpec::Read(const json::Value& hook,
                                        const std::string& suite) {
  const json::Value& source = json::At(hook, {"spec"});
  const std::string_view mode = json::StringAt(source, {"mode"});
  HookSpec spec{
      .name = std::string(json::StringAt(hook, {"metadata", "name"})),
      .version = absl::StrCat(json::StringAt(hook, {"metadata", "uid"}), ".",
                              json::IntAt(hook, {"metadata", "generation"})),
      .mutating = json::StringAt(source, {"type"}) == "Mutating",
      .mode = mode == "Warn"    ? Mode::kWarn
              : mode == "Audit" ? Mode::kAudit
                                : Mode::kEnforce,
      .ignore_failures = json::StringAt(source, {"failurePolicy"}) == "Ignore",
      .reinvoke = json::StringAt(source, {"reinvocationPolicy"}) != "Never",
      .review_finalizer_removal =
          json::BoolAt(source, {"reviewFinalizerRemoval"}),
      .timeout = absl::Seconds(json::IntAt(source, {"timeoutSeconds"}, 10)),
      .rules = json::ArrayAt(source, {"rules"}),
      .match_conditions = json::ArrayAt(source, {"matchConditions"}),
      .namespace_selector = json::ObjectAt(source, {"namespaceSelector"}),
      .object_selector = json::ObjectAt(source, {"objectSelector"}),
      .address = std::string(json::StringAt(source, {"handler", "address"})),
      .account = {
          std::string(json::StringAt(source, {"serviceAccount", "namespace"})),
          std::string(json::StringAt(source, {"serviceAccount", "name"}))}};
  // Without an account, related objects would be read with the service's
  // rights.
  if (spec.account.name.empty() || !kube::IsDnsLabel(spec.account.ns))
    return absl::InvalidArgumentError("spec.serviceAccount is required");
  for (const json::Value& entry : json::ArrayAt(source, {"related"})) {
    ABSL_ASSIGN_OR_RETURN(spec.related.emplace_back(), ReadRelation(entry),
                          _.SetPrepend()
                              << "spec.related, "
                              << json::StringAt(entry, {"name"}) << ": ");
  }
  // A hook that is down must not keep its own pods, the suite or the cluster
  // from coming back.
  spec.excluded_namespaces = {"kube-system", suite, spec.account.ns};
  return spec;
}

HookSpec HookSpec::ForOwnKinds(const std::string& suite) {
  // Each controller checks again, and a dead suite must not block its own
  // repair.
  HookSpec spec{
      .name = kOwnKinds, .ignore_failures = true, .timeout = absl::Seconds(3)};
  spec.rules.push_back(
      {{"apiGroups", json::Array{"trimtab.io"}},
       {"apiVersions", json::Array{"v1alpha1"}},
       {"operations", json::Array{"CREATE", "UPDATE"}},
       {"resources", json::Array{"admissionhooks", "certificateauthorities",
                                 "certificates", "controllers"}}});
  spec.match_conditions.push_back(
      {{"name", "new-spec"},
       {"expression", "oldObject == null || object.spec != oldObject.spec"}});
  spec.excluded_namespaces = {"kube-system", suite};
  return spec;
}

}  // namespace trimtab::admission
