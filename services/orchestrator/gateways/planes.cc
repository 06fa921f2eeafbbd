#include "services/orchestrator/gateways/planes.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/pki/digest.h"
#include "libs/templates/process.h"
#include "services/orchestrator/gateways/extensions.h"
#include "services/orchestrator/pod_template.h"
#include "services/orchestrator/rollouts/facts.h"

namespace trimtab::orchestrator::gateways {
namespace {

using engine::Kind;

constexpr char kRbac[] = "rbac.authorization.k8s.io";
constexpr char kControlPlaneLabel[] = "trimtab.io/control-plane";

void CopyMembers(const json::Value& from,
                 std::initializer_list<const char*> members, json::Value& to) {
  for (const char* member : members) {
    if (const json::Value& value = json::At(from, {member}); !value.is_null())
      json::Ensure(to, {member}) = value;
  }
}

class Planes {
 public:
  Planes(const engine::Parent& gateway, const json::Value& configuration,
         v1::ReconcileResponse& reply)
      : gateway_(gateway),
        configuration_(configuration),
        ns_(gateway.id().ns),
        stem_(StemOf(gateway.id().name)),
        spec_(::trimtab::templates::Substitute(
            json::At(configuration, {"spec"}),
            {{"GATEWAY", gateway.id().name},
             {"NAMESPACE", ns_},
             {"SERVICE", stem_},
             {"ADMIN_SERVICE", stem_ + "-admin"}})),
        data_(json::At(spec_, {"dataPlane"})),
        reply_(reply) {}

  void Add(std::span<const Listener> listeners,
           std::span<const json::Value> extensions) {
    const json::Value rollout = AddDataPlane(listeners, extensions);
    AddPolicy(json::ArrayAt(rollout, {"spec", "service", "ports"}));
    if (const json::Value& port = json::At(data_, {"adminPort"});
        !port.is_null()) {
      // A control plane must reach pods that are not ready, and previews too.
      Put({"v1", "Service"}, stem_ + "-admin",
          {{"clusterIP", "None"},
           {"publishNotReadyAddresses", true},
           {"selector", DataPods()},
           {"ports",
            json::Array(1, json::Value{{"name", "admin"}, {"port", port}})}});
    }
    if (json::Value scaling = json::At(data_, {"autoscaling"});
        scaling.is_object()) {
      json::Ensure(scaling, {"scaleTargetRef"}) = {
          {"apiVersion", engine::kApiVersion},
          {"kind", "Rollout"},
          {"name", stem_}};
      Put({"autoscaling/v2", "HorizontalPodAutoscaler"}, stem_, scaling);
    }
    if (json::Value budget = json::At(data_, {"disruptionBudget"});
        budget.is_object()) {
      json::Ensure(budget, {"selector", "matchLabels"}) = DataPods();
      Put({"policy/v1", "PodDisruptionBudget"}, stem_, budget);
    }
    if (json::At(spec_, {"controlPlane"}).is_object()) AddControlPlane();
  }

 private:
  json::Object DataPods() const { return {{rollouts::kRolloutLabel, stem_}}; }
  json::Object ControlPods() const { return {{kControlPlaneLabel, stem_}}; }

  v1::Child& Put(const Kind& kind, const std::string& name,
                 const json::Value& spec) {
    json::Value object = engine::Named(kind, name);
    json::Ensure(object, {"spec"}) = spec;
    return engine::AddChild(reply_, object);
  }

  static void AwaitCertificate(v1::Child& child, const std::string& name) {
    *child.add_after() =
        engine::ReferenceTo(engine::Named(OwnKind("Certificate"), name));
  }

  void AddRole(const std::string& kind, const std::string& name,
               const std::string& account, const json::Array& rules) {
    if (rules.empty()) return;
    const std::string version = absl::StrCat(kRbac, "/v1");
    json::Value role = engine::Named({version, kind}, name);
    json::Ensure(role, {"rules"}) = rules;
    engine::AddChild(reply_, role);
    json::Value binding = engine::Named({version, kind + "Binding"}, name);
    json::Ensure(binding, {"roleRef"}) = {
        {"apiGroup", kRbac}, {"kind", kind}, {"name", name}};
    Append(binding, {"subjects"},
           {{"kind", "ServiceAccount"}, {"namespace", ns_}, {"name", account}});
    *engine::AddChild(reply_, binding).add_after() = engine::ReferenceTo(role);
  }

  // Gives a plane its account, its rights and its certificate, and returns its
  // pod template.
  json::Value Equip(const json::Value& plane, const std::string& name,
                    json::Array dns_names) {
    const json::Array& rules = json::ArrayAt(plane, {"rules"});
    const json::Array& cluster_rules = json::ArrayAt(plane, {"clusterRules"});
    json::Value account = engine::Named({"v1", "ServiceAccount"}, name);
    json::Ensure(account, {"automountServiceAccountToken"}) =
        !rules.empty() || !cluster_rules.empty();
    engine::AddChild(reply_, account);
    AddRole("Role", name, name, rules);
    AddRole("ClusterRole", absl::StrCat("trimtab:gateway:", ns_, ":", name),
            name, cluster_rules);
    dns_names.emplace_back(absl::StrCat(name, ".", ns_, ".svc"));
    Put(OwnKind("Certificate"), name,
        {{"authority", json::At(spec_, {"authority"})},
         {"secretName", name + "-tls"},
         {"dnsNames", std::move(dns_names)}});

    json::Value pod = json::At(plane, {"template"});
    json::Ensure(pod, {"spec", "serviceAccountName"}) = name;
    json::Ensure(
        pod, {"metadata", "labels", "gateway.networking.k8s.io/gateway-name"}) =
        engine::ParentLabel(gateway_.id().name);
    Mount(pod, "gateway-tls", "/var/run/gateway/tls",
          {{"secret", json::Object{{"secretName", name + "-tls"}}}});
    return pod;
  }

  // Returns the Service's.
  json::Array OpenPorts(std::span<const Listener> listeners,
                        json::Value& proxy) const {
    std::map<int64_t, const Listener*> by_port;
    for (const Listener& each : listeners) by_port[each.port] = &each;
    json::Array ports;
    for (const auto& [port, listener] : by_port) {
      const std::string& protocol = listener->protocol;
      ports.push_back(
          {{"name", absl::StrCat(absl::AsciiStrToLower(protocol), "-", port)},
           {"port", port},
           {"targetPort", TargetPort(configuration_, *listener)}});
      for (const json::Value& argument : json::ArrayAt(data_, {"portArgs"}))
        Append(proxy, {"args"},
               ::trimtab::templates::Substitute(
                   argument,
                   {{"PORT", absl::StrCat(port)}, {"PROTOCOL", protocol}}));
    }
    return ports;
  }

  json::Value AddDataPlane(std::span<const Listener> listeners,
                           std::span<const json::Value> extensions) {
    json::Array dns_names;
    if (!json::At(data_, {"adminPort"}).is_null())
      dns_names.emplace_back(absl::StrCat("*.", stem_, "-admin.", ns_, ".svc"));
    json::Value pod = Equip(data_, stem_, std::move(dns_names));
    json::Value rollout = engine::Named(OwnKind("Rollout"), stem_);
    for (const json::Value& plugin : json::ArrayAt(spec_, {"plugins"})) {
      Mount(
          pod, absl::StrCat("plugin-", json::StringAt(plugin, {"name"})),
          json::StringAt(plugin, {"mountPath"}),
          {{"configMap", json::Object{{"name", PluginMapName(gateway_.id().name,
                                                             plugin)}}}});
    }
    for (const json::Value& extension : extensions) {
      const std::string_view name = NameOf(extension);
      json::Ensure(rollout, {"metadata", "labels",
                             absl::StrCat(kExtensionLabelPrefix, name)}) =
          "used";
      if (const json::Value& secret =
              json::At(extension, {"spec", "certificateSecret"});
          secret.is_string())
        Mount(pod, absl::StrCat("extension-", name),
              absl::StrCat("/var/run/gateway/extensions/", name),
              {{"secret", json::Object{{"secretName", secret}}}});
    }
    json::Value& proxy =
        json::Ensure(pod, {"spec", "containers"}).get_array()[0];
    for (const json::Value& extension : extensions)
      AddEnvironment(proxy, json::ArrayAt(extension, {"spec", "env"}), false);

    json::Value spec;
    json::Ensure(spec, {"service"}) = {
        {"type", json::At(data_, {"serviceType"})},
        {"ports", OpenPorts(listeners, proxy)}};
    json::Ensure(spec, {"template"}) = std::move(pod);
    CopyMembers(spec_, {"serviceAccount"}, spec);
    CopyMembers(data_, {"serviceAnnotations", "strategy"}, spec);
    // Otherwise the size is the autoscaler's.
    if (json::At(data_, {"autoscaling"}).is_null())
      CopyMembers(data_, {"replicas"}, spec);
    json::Ensure(rollout, {"spec"}) = std::move(spec);
    v1::Child& child = engine::AddChild(reply_, rollout);
    child.set_irreplaceable(true);
    AwaitCertificate(child, stem_);
    return rollout;
  }

  void AddPolicy(const json::Array& service_ports) {
    std::set<int64_t> numbers;
    for (const json::Value& each : service_ports)
      numbers.insert(json::IntAt(each, {"targetPort"}));
    for (const json::Value& each : json::ArrayAt(data_, {"openPorts"}))
      numbers.insert(json::IntAt(each, {}));
    json::Value spec = {
        {"podSelector", json::Object{{"matchLabels", DataPods()}}},
        {"policyTypes", json::Array(1, "Ingress")}};
    json::Value open;
    for (const int64_t number : numbers)
      Append(open, {"ports"},
             json::Object{{"port", number}, {"protocol", "TCP"}});
    if (!open.is_null()) Append(spec, {"ingress"}, std::move(open));
    if (const json::Value& port = json::At(data_, {"adminPort"});
        !port.is_null()) {
      json::Value admin;
      Append(admin, {"ports"},
             json::Object{{"port", port}, {"protocol", "TCP"}});
      Append(admin, {"from"},
             json::Object{{"podSelector",
                           json::Object{{"matchLabels", ControlPods()}}}});
      Append(spec, {"ingress"}, std::move(admin));
    }
    Put({"networking.k8s.io/v1", "NetworkPolicy"}, stem_, spec);
  }

  void AddControlPlane() {
    const json::Value& plane = json::At(spec_, {"controlPlane"});
    const std::string name = stem_ + "-control";
    json::Value pod = Equip(plane, name, {});
    json::Ensure(pod, {"metadata", "labels", kControlPlaneLabel}) = stem_;
    // It does not wait for the data plane, which may be ready only once it is
    // configured.
    AwaitCertificate(
        Put({"apps/v1", "Deployment"}, name,
            {{"replicas", json::At(plane, {"replicas"})},
             {"selector", json::Object{{"matchLabels", ControlPods()}}},
             {"template", std::move(pod)}}),
        name);
  }

  const engine::Parent& gateway_;
  const json::Value& configuration_;
  const std::string& ns_;
  const std::string stem_;
  const json::Value spec_;
  const json::Value& data_;
  v1::ReconcileResponse& reply_;
};

}  // namespace

std::string StemOf(std::string_view gateway) {
  // A Service's name starts with a letter, and a Rollout's has 48 characters at
  // most.
  if (kube::IsDnsLabel(gateway) && gateway.size() <= 40 &&
      absl::ascii_isalpha(gateway[0]))
    return absl::StrCat(gateway, "-gateway");
  return absl::StrCat("gateway-",
                      absl::StrReplaceAll(gateway.substr(0, 28), {{".", "-"}}),
                      "-", pki::ShortDigest(gateway).substr(0, 10));
}

std::string PluginMapName(std::string_view gateway, const json::Value& plugin) {
  return absl::StrCat(
      StemOf(gateway), "-", json::StringAt(plugin, {"name"}), "-",
      pki::ShortDigest(json::StringAt(plugin, {"image"})).substr(0, 10));
}

void AddPlanes(const engine::Parent& gateway, const json::Value& configuration,
               std::span<const Listener> listeners,
               std::span<const json::Value> extensions,
               v1::ReconcileResponse& reply) {
  Planes(gateway, configuration, reply).Add(listeners, extensions);
}

}  // namespace trimtab::orchestrator::gateways
