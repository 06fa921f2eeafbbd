#include "services/admission/registration.h"

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "libs/kube/rules.h"
#include "libs/pki/digest.h"

namespace trimtab::admission {
namespace {

// As GROUP/RESOURCE. Without these, nodes and leaders cannot come back, nobody
// can be authenticated, or a hook cannot be changed.
constexpr std::string_view kExcludedResources[] = {
    "/nodes",
    "coordination.k8s.io/leases",
    "authentication.k8s.io/tokenreviews",
    "authentication.k8s.io/selfsubjectreviews",
    "authorization.k8s.io/subjectaccessreviews",
    "authorization.k8s.io/localsubjectaccessreviews",
    "authorization.k8s.io/selfsubjectaccessreviews",
    "authorization.k8s.io/selfsubjectrulesreviews",
    "trimtab.io/admissionhooks",
};

json::Value Condition(std::string_view name, const std::string& expression) {
  return {{"name", absl::StrCat("trimtab.io/", name)},
          {"expression", expression}};
}

json::Array Exclusions(const HookSpec& spec, const std::string& suite) {
  const std::string by_suite = absl::StrCat(
      "request.userInfo.username.startsWith('system:serviceaccount:", suite,
      ":trimtab-')");
  // Not a selector: a Namespace with a generated name can claim any name's
  // label.
  const json::Value elsewhere = Condition(
      "not-a-vital-namespace",
      absl::StrCat("!(has(request.namespace) && request.namespace in ['",
                   absl::StrJoin(spec.excluded_namespaces, "', '"), "'])"));
  if (spec.name == kOwnKinds)
    return {elsewhere, Condition("not-the-suite", "!" + by_suite)};
  return {
      elsewhere,
      Condition("not-vital",
                absl::StrCat("!(request.resource.group + '/' + "
                             "request.resource.resource in ['",
                             absl::StrJoin(kExcludedResources, "', '"), "'])")),
      Condition("not-the-suite-starting",
                absl::StrCat("!(request.resource.group == 'trimtab.io' && ",
                             by_suite, ")")),
      // The API server allocates a Service's address through admission.
      Condition("not-the-cluster-starting",
                "request.userInfo.username != 'system:apiserver' && "
                "!(request.userInfo.username.startsWith('system:node:') && "
                "request.resource.resource in ['csinodes', "
                "'certificatesigningrequests'])"),
      Condition("not-an-uninstall",
                "!(request.operation == 'DELETE' && request.resource.group == "
                "'rbac.authorization.k8s.io' && request.resource.resource "
                "in ['clusterroles', 'clusterrolebindings'] && "
                "oldObject.metadata.name.startsWith('trimtab-'))")};
}

json::Value Webhook(const HookSpec& spec, const Front& front,
                    std::string_view role, const std::string& path) {
  json::Value webhook = {
      {"name", absl::StrCat(spec.name, ".", role, ".trimtab.io")},
      {"admissionReviewVersions", json::Array{"v1"}},
      {"sideEffects", "NoneOnDryRun"},
      {"timeoutSeconds", absl::ToInt64Seconds(spec.timeout)}};
  json::Value& client = json::Ensure(webhook, {"clientConfig"});
  json::Ensure(client, {"caBundle"}) = absl::Base64Escape(front.trust);
  if (front.url.empty()) {
    json::Ensure(client, {"service"}) = {{"namespace", front.ns},
                                         {"name", "trimtab-admission"},
                                         {"port", 443},
                                         {"path", path}};
  } else {
    json::Ensure(client, {"url"}) = front.url + path;
  }
  return webhook;
}

// It is in the same object as the hook, so an API server that calls it has
// both.
json::Value Probe(const HookSpec& spec, const Front& front,
                  const std::string& path) {
  json::Value probe = Webhook(spec, front, "probe", path);
  json::Ensure(probe, {"timeoutSeconds"}) = 5;
  json::Ensure(probe, {"failurePolicy"}) = "Fail";
  json::Ensure(probe, {"namespaceSelector", "matchLabels",
                       "kubernetes.io/metadata.name"}) = front.ns;
  json::Ensure(probe, {"objectSelector", "matchLabels", kProbeLabel}) =
      spec.name;
  json::Ensure(probe, {"rules"})
      .emplace_array()
      .push_back({{"apiGroups", json::Array{""}},
                  {"apiVersions", json::Array{"v1"}},
                  {"operations", json::Array{"CREATE"}},
                  {"resources", json::Array{"configmaps"}},
                  {"scope", "Namespaced"}});
  return probe;
}

}  // namespace

engine::Kind RegistrationKind(bool mutating) {
  return {"admissionregistration.k8s.io/v1",
          mutating ? "MutatingWebhookConfiguration"
                   : "ValidatingWebhookConfiguration"};
}

Registration MakeRegistration(const HookSpec& spec, const Front& front,
                              const std::string& path) {
  json::Value hook = Webhook(spec, front, "hooks", path);
  // The user's come first, so that an error about one has its index.
  json::Array conditions = spec.match_conditions;
  for (const json::Value& each : Exclusions(spec, front.ns))
    conditions.push_back(each);
  json::MergePatch(hook,
                   {{"failurePolicy", spec.FailsOpen() ? "Ignore" : "Fail"},
                    {"matchPolicy", "Equivalent"},
                    {"rules", spec.rules},
                    {"matchConditions", conditions},
                    {"namespaceSelector", spec.namespace_selector},
                    {"objectSelector", spec.object_selector}});
  if (spec.mutating)
    json::Ensure(hook, {"reinvocationPolicy"}) =
        spec.reinvoke ? "IfNeeded" : "Never";

  const engine::Kind kind = RegistrationKind(spec.mutating);
  Registration made{
      .object = {{"apiVersion", kind.api_version}, {"kind", kind.kind}},
      .digest = pki::ShortDigest(json::SerializeSorted(hook))};
  json::Ensure(made.object, {"metadata", "name"}) = "trimtab-" + spec.name;
  json::Array& webhooks =
      json::Ensure(made.object, {"webhooks"}).emplace_array();
  webhooks.push_back(std::move(hook));
  if (spec.name != kOwnKinds)
    webhooks.push_back(
        Probe(spec, front, absl::StrCat(path, "/", made.digest)));
  return made;
}

std::string WhySkipped(const HookSpec& spec, const kube::Resource& resource,
                       std::string_view operation, const json::Value& object,
                       const json::Value& ns) {
  const std::string_view group = kube::GroupOf(resource.api_version);
  if (!kube::RulesMatch(spec.rules, resource, operation))
    return absl::StrCat("no rule matches ", operation, " of ", resource.plural,
                        " in ", resource.api_version);
  if (group == "admissionregistration.k8s.io" ||
      absl::c_linear_search(kExcludedResources,
                            absl::StrCat(group, "/", resource.plural))) {
    return "no hook sees " + resource.plural;
  }
  const auto selects = [](const json::Value& selector,
                          const json::Value& target) {
    return engine::ReadSelector(selector)
        .value_or(kube::LabelSelector())
        .Matches(engine::LabelsOf(target));
  };
  const std::string home(json::StringAt(
      ns, {"metadata", "labels", "kubernetes.io/metadata.name"}));
  if (!ns.is_null() && (spec.excluded_namespaces.contains(home) ||
                        !selects(spec.namespace_selector, ns)))
    return "its namespace is excluded, or not selected";
  return selects(spec.object_selector, object)
             ? ""
             : "the objectSelector does not select it";
}

}  // namespace trimtab::admission
