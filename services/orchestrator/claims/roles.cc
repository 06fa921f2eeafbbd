#include "services/orchestrator/claims/roles.h"

#include "absl/strings/str_cat.h"

namespace trimtab::orchestrator::claims {
namespace {

constexpr char kRbac[] = "rbac.authorization.k8s.io";

json::Value Named(std::string_view kind, const std::string& name) {
  json::Value object = {{"apiVersion", absl::StrCat(kRbac, "/v1")},
                        {"kind", kind}};
  json::Ensure(object, {"metadata", "name"}) = name;
  return object;
}

json::Value Rule(const json::Value& crd, std::string_view subresource,
                 json::Array verbs) {
  const std::string resource = absl::StrCat(
      json::StringAt(crd, {"spec", "names", "plural"}), subresource);
  return {{"apiGroups", json::Array(1, json::At(crd, {"spec", "group"}))},
          {"resources", json::Array(1, json::Value(resource))},
          {"verbs", std::move(verbs)}};
}

}  // namespace

std::string SuiteRoleName(const std::string& definition) {
  return "trimtab:claims:" + definition;
}

std::vector<json::Value> RolesFor(const std::string& definition,
                                  std::span<const json::Value> crds,
                                  const kube::ServiceAccount& account) {
  std::vector<json::Value> objects;
  if (crds.empty()) return objects;
  json::Array rules;
  for (const json::Value& crd : crds) {
    rules.push_back(
        Rule(crd, "", {"get", "list", "watch", "create", "patch", "delete"}));
    rules.push_back(Rule(crd, "/status", json::Array(1, "patch")));
    rules.push_back(Rule(crd, "/finalizers", json::Array(1, "update")));
    if (json::StringAt(crd, {"spec", "scope"}) != "Namespaced") continue;
    json::Value& tenants = objects.emplace_back(
        Named("ClusterRole",
              absl::StrCat("trimtab:claimant:",
                           json::StringAt(crd, {"metadata", "name"}))));
    json::Ensure(tenants, {"rules"}) =
        json::Array(1, Rule(crd, "",
                            {"get", "list", "watch", "create", "update",
                             "patch", "delete", "deletecollection"}));
  }
  const std::string name = SuiteRoleName(definition);
  json::Ensure(objects.emplace_back(Named("ClusterRole", name)), {"rules"}) =
      std::move(rules);
  json::Value& binding =
      objects.emplace_back(Named("ClusterRoleBinding", name));
  json::Ensure(binding, {"roleRef"}) = {
      {"apiGroup", kRbac}, {"kind", "ClusterRole"}, {"name", name}};
  json::Ensure(binding, {"subjects"}) =
      json::Array(1, json::Value{{"kind", "ServiceAccount"},
                                 {"namespace", account.ns},
                                 {"name", account.name}});
  return objects;
}

}  // namespace trimtab::orchestrator::claims
