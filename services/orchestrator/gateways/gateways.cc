#include "services/orchestrator/gateways/gateways.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "libs/engine/readiness.h"
#include "services/orchestrator/checked_kind.h"
#include "services/orchestrator/gateways/classes.h"
#include "services/orchestrator/gateways/extensions.h"
#include "services/orchestrator/gateways/planes.h"
#include "services/orchestrator/gateways/plugins.h"
#include "services/orchestrator/images/registries.h"
#include "services/orchestrator/policy_gate.h"

namespace trimtab::orchestrator::gateways {
namespace {

// On a Gateway: who made its children, and removes them if its class changes.
constexpr char kConfigurationAnnotation[] = "trimtab.io/gateway-configuration";
constexpr char kProbeSpec[] =
    R"({"serviceAccount":{"namespace":"default","name":"trimtab-policy-probe"},
    "authority":"a","namespaceSelector":{},"dataPlane":{"template":{}}})";

// Whether a Gateway is to be provisioned, and with what.
struct Mandate {
  Mandate(const engine::Parent& gateway, Asker& asker) {
    const json::Value gateway_class = asker.One(
        ApiKind("GatewayClass"),
        json::StringAt(gateway.object(), {"spec", "gatewayClassName"}));
    ours = IsOurs(gateway_class);

    former = asker.One(
        OwnKind(kConfigurationKind),
        json::StringAt(gateway.object(),
                       {"metadata", "annotations", kConfigurationAnnotation}));
    // A slip in a class's parametersRef must not cost its Gateways their
    // proxies.
    ours |= former.is_object() &&
            json::At(gateway_class, {"spec", "controllerName"}) ==
                json::At(former, {"spec", "controllerName"});
    elsewhere = gateway_class.is_object() && !ours;
    if (!ours) return;
    absl::StatusOr<json::Value> found = ConfigurationOf(gateway_class, asker);
    if (!found.ok()) {
      refusal = {"InvalidParameters",
                 absl::StrCat("Its class is not accepted: ",
                              found.status().message())};
    } else if (!Selects(json::At(*found, {"spec", "namespaceSelector"}),
                        asker.One({"v1", "Namespace"}, gateway.id().ns))) {
      refusal = {"NamespaceNotAllowed",
                 absl::StrCat("The GatewayConfiguration ", NameOf(*found),
                              " does not select this namespace.")};
    } else {
      configuration = *std::move(found);
    }
  }

  bool ours = false;
  bool elsewhere = false;  // Its class exists, and is another controller's.
  std::optional<Fault> refusal;
  json::Value configuration;
  json::Value former;
};

json::Array AddressesOf(const json::Value& service) {
  json::Array addresses;
  const auto add = [&](const char* type, std::string_view value) {
    if (!value.empty() && addresses.size() < 16)
      addresses.push_back({{"type", type}, {"value", value}});
  };
  if (json::StringAt(service, {"spec", "type"}) != "LoadBalancer") {
    for (const std::string& ip :
         json::StringsAt(service, {"spec", "clusterIPs"}))
      add("IPAddress", ip);
  }
  for (const json::Value& each :
       json::ArrayAt(service, {"status", "loadBalancer", "ingress"})) {
    add("IPAddress", json::StringAt(each, {"ip"}));
    add("Hostname", json::StringAt(each, {"hostname"}));
  }
  return addresses;
}

// One pass over a Gateway that has a configuration. While anything is amiss,
// what runs stays as it is.
class Provision {
 public:
  Provision(const v1::ReconcileRequest& request, const engine::Parent& gateway,
            const json::Value& configuration, Asker& asker,
            v1::ReconcileResponse& reply)
      : request_(request),
        gateway_(gateway),
        configuration_(configuration),
        asker_(asker),
        reply_(reply),
        stem_(StemOf(gateway.id().name)),
        rollout_(engine::FindChild(request, "Rollout", gateway.id().ns, stem_)),
        listeners_(CheckListeners(gateway.object(), configuration, asker)) {}

  void Run(web::Client& client, const std::stop_token& stop) {
    const json::Array addresses =
        rollout_.is_null() ? json::Array()
                           : AddressesOf(asker_.One({"v1", "Service"}, stem_));
    const std::optional<Fault> unaccepted = Unaccepted();
    Tell("Accepted", unaccepted, "It is valid.");
    std::optional<Fault> obstacle;
    if (unaccepted) {
      obstacle = {"Invalid", unaccepted->message};
    } else {
      obstacle = AddChildren(client, stop);
      Tell("ResolvedRefs", obstacle, "Its plugins and extensions are there.");
    }
    if (!obstacle) obstacle = Unready(addresses);

    json::Array listeners;
    for (const Listener& each : listeners_)
      listeners.push_back(
          each.Status(gateway_.object(), !obstacle, absl::Now()));
    for (const Listener& each : listeners_) {
      if (!obstacle && each.unresolved)
        obstacle = {"Invalid", absl::StrCat("The listener ", each.name, ": ",
                                            each.unresolved->message)};
    }
    Tell("Programmed", obstacle, "Its proxy is ready.");
    reply_.set_status(json::Serialize(json::Object{
        {"addresses", addresses}, {"listeners", std::move(listeners)}}));
    reply_.set_provisional(true);
  }

 private:
  void Tell(const char* type, const std::optional<Fault>& fault,
            const char* otherwise) {
    engine::AddCondition(reply_, type, !fault, fault ? fault->reason : type,
                         fault ? fault->message : otherwise);
  }

  // A confined proxy serves every Gateway beside it, and two would fight over
  // their routes' status.
  std::string Rival() const {
    const auto rank = [](const json::Value& it) {
      return std::tuple(
          json::At(it, {"metadata", "annotations", kConfigurationAnnotation})
              .is_null(),
          json::StringAt(it, {"metadata", "creationTimestamp"}), NameOf(it));
    };
    if (!IsConfined(configuration_)) return "";
    std::vector<json::Value> others = asker_.All(ApiKind("Gateway"));
    std::ranges::sort(others, {}, rank);
    for (const json::Value& other : others) {
      const json::Value its =
          asker_.One(ApiKind("GatewayClass"),
                     json::StringAt(other, {"spec", "gatewayClassName"}));
      if (NameOf(other) != gateway_.id().name &&
          rank(other) < rank(gateway_.object()) &&
          json::At(its, {"spec", "controllerName"}) ==
              json::At(configuration_, {"spec", "controllerName"}))
        return std::string(NameOf(other));
    }
    return "";
  }

  std::optional<Fault> Unaccepted() const {
    if (const std::string rival = Rival(); !rival.empty())
      return Fault{"NamespaceInUse",
                   "This proxy allows one Gateway in a namespace: add these "
                   "listeners to " +
                       rival + "."};
    const json::Value& spec = json::At(gateway_.object(), {"spec"});
    if (!json::ArrayAt(spec, {"addresses"}).empty())
      return Fault{"UnsupportedAddress",
                   "An address cannot be chosen: remove spec.addresses."};
    if (json::At(spec, {"infrastructure", "parametersRef"}).is_object())
      return Fault{"InvalidParameters",
                   "Only the class can name a configuration: remove "
                   "spec.infrastructure.parametersRef."};
    for (const Listener& each : listeners_) {
      if (const std::optional<Fault>& fault =
              each.unaccepted ? each.unaccepted : each.conflict)
        return Fault{
            "ListenersNotValid",
            absl::StrCat("The listener ", each.name, ": ", fault->message)};
    }
    return std::nullopt;
  }

  std::optional<Fault> AddChildren(web::Client& client,
                                   const std::stop_token& stop) {
    std::vector<json::Value> extensions;
    for (const std::string& name :
         json::StringsAt(configuration_, {"spec", "extensions"})) {
      const json::Value& extension = extensions.emplace_back(
          asker_.One(OwnKind("GatewayExtension"), name));
      const std::string secret(
          json::StringAt(extension, {"spec", "certificateSecret"}));
      if (extension.is_null() && asker_.complete())
        return Fault{"ExtensionNotFound",
                     "Its configuration needs the GatewayExtension " + name +
                         " in this namespace."};
      if (!secret.empty() && asker_.One({"v1", "Secret"}, secret).is_null() &&
          asker_.complete())
        return Fault{"SecretNotFound",
                     absl::StrCat("The GatewayExtension ", name,
                                  " needs the Secret ", secret, ".")};
    }
    std::map<std::string, json::Value> maps;
    for (json::Value& each :
         engine::ChildrenOf(request_, "ConfigMap", gateway_.id().ns))
      maps.emplace(NameOf(each), each);
    for (const json::Value& plugin :
         json::ArrayAt(configuration_, {"spec", "plugins"})) {
      const std::string name = PluginMapName(gateway_.id().name, plugin);
      // It is pulled once, so a tag that moves changes no running proxy.
      if (const auto known = maps.extract(name)) {
        engine::KeepChild(reply_, known.mapped());
        continue;
      }
      const absl::StatusOr<json::Value> map =
          PullPlugin(client, configuration_, plugin, name, asker_, stop);
      if (!map.ok()) {
        engine::RequeueAfter(reply_, web::MayPass(map.status())
                                         ? absl::Seconds(10)
                                         : absl::Minutes(5));
        return Fault{"PluginNotPulled",
                     absl::StrCat(json::StringAt(plugin, {"image"}), ": ",
                                  map.status().message())};
      }
      engine::AddChild(reply_, *map);
    }
    AddPlanes(gateway_, configuration_, listeners_, extensions, reply_);
    // Pods of the revision before may still mount the others.
    const bool settled =
        engine::Holds(rollout_, "Ready") &&
        json::ArrayAt(rollout_, {"status", "retiring"}).empty();
    const std::string running =
        json::Serialize(json::At(rollout_, {"spec", "template"}));
    for (const auto& [name, map] : maps) {
      if (!settled || absl::StrContains(running, name))
        engine::KeepChild(reply_, map);
    }
    engine::Annotate(*reply_.mutable_patches(), gateway_.object(),
                     kConfigurationAnnotation,
                     json::Value(NameOf(configuration_)));
    reply_.set_complete(true);
    return std::nullopt;
  }

  std::optional<Fault> Unready(const json::Array& addresses) const {
    const json::Value& ready = engine::ConditionOf(rollout_, "Ready");
    const bool current = json::At(ready, {"observedGeneration"}) ==
                         json::At(rollout_, {"metadata", "generation"});
    // A pod that comes or goes does not make it less programmed.
    const bool rolled_out =
        current &&
        json::StringAt(engine::ConditionOf(rollout_, "Progressing"),
                       {"reason"}) == "RolledOut" &&
        engine::Holds(rollout_, "Progressing") &&
        engine::Holds(rollout_, "Available");
    if (!rolled_out)
      return Fault{
          "Pending",
          absl::StrCat("The Rollout ", stem_, " is not ready. ",
                       current ? json::StringAt(ready, {"message"}) : "")};
    const std::string control = stem_ + "-control";
    if (json::At(configuration_, {"spec", "controlPlane"}).is_object() &&
        !engine::IsReady(engine::FindChild(request_, "Deployment",
                                           gateway_.id().ns, control),
                         true))
      return Fault{"Pending", "The Deployment " + control + " is not ready."};
    if (addresses.empty())
      return Fault{
          "AddressNotAssigned",
          "No load balancer has given the Service " + stem_ + " an address."};
    return std::nullopt;
  }

  const v1::ReconcileRequest& request_;
  const engine::Parent& gateway_;
  const json::Value& configuration_;
  Asker& asker_;
  v1::ReconcileResponse& reply_;
  const std::string stem_;
  const json::Value rollout_;
  const std::vector<Listener> listeners_;
};

class Gateways : public BuiltIn {
 public:
  explicit Gateways(const Context& context)
      : context_(context), gate_(context, kConfigurationKind, kProbeSpec) {}

  engine::Spec MakeSpec() override {
    engine::Spec spec = context_.SpecOf(kName, kName, ApiKind("Gateway"));
    spec.related = {
        {ApiKind("GatewayClass")},        {ApiKind("Gateway")},
        {OwnKind(kConfigurationKind)},    {OwnKind("GatewayExtension")},
        {OwnKind(images::kRegistryKind)}, {{"v1", "Namespace"}}};
    spec.delegates = spec.foreign_delegates = true;
    spec.any_child_kind = spec.any_related_kind = spec.record_children = true;
    spec.allowed_namespaces = {"*"};
    spec.allow_cluster_scoped = true;
    spec.ready_condition = "Programmed";
    // One edit of a configuration may rightly prune from every Gateway.
    spec.prune_limits.percent = 100;
    spec.free_streak = 100;
    return spec;
  }

  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    v1::DelegateResponse reply;
    Asker asker(request, reply);
    const Mandate mandate(engine::Parent(std::move(object)), asker);
    const json::Value& actor = mandate.configuration.is_null()
                                   ? mandate.former
                                   : mandate.configuration;
    if (actor.is_object())
      ABSL_RETURN_IF_ERROR(gate_.Name(engine::Parent(actor), reply, stop));
    return reply;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    const engine::Parent gateway(std::move(object));
    v1::ReconcileResponse reply;
    Asker asker(request, reply);
    const Mandate mandate(gateway, asker);
    const json::Value& account =
        json::At(mandate.configuration, {"spec", "serviceAccount"});
    if (mandate.refusal) {
      engine::AddCondition(reply, "Accepted", false, mandate.refusal->reason,
                           mandate.refusal->message);
      engine::AddCondition(reply, "Programmed", false, "Invalid",
                           mandate.refusal->message);
    } else if (!mandate.ours) {
      // Its status is not ours to write.
      reply.set_pending(true);
      reply.set_complete(mandate.elsewhere && request.has_delegate());
      if (reply.complete() && request.children().empty())
        engine::Annotate(*reply.mutable_patches(), gateway.object(),
                         kConfigurationAnnotation, nullptr);
    } else if (json::StringAt(account, {"namespace"}) !=
                   request.delegate().namespace_() ||
               json::StringAt(account, {"name"}) != request.delegate().name()) {
      // The configuration has changed since Delegate, and another pass is due.
      reply.set_pending(true);
    } else {
      Provision(request, gateway, mandate.configuration, asker, reply)
          .Run(client_, stop);
    }
    if (!reply.complete()) {
      // So that owner references that a restore has dropped come back. A
      // deletion would take their absence for --cascade=orphan.
      reply.clear_children();
      for (const std::string& child : request.children())
        engine::KeepChild(reply, json::Parse(child).value_or(nullptr));
    }
    return reply;
  }

 private:
  const Context& context_;
  PolicyGate gate_;
  web::Client client_;
};

}  // namespace

Parts Make(const Context& context) {
  return {std::make_shared<Gateways>(context), MakeClasses(context),
          MakeExtensions(context),
          MakeCheckedKind(context, kName, "gateway-configurations",
                          kConfigurationKind, CheckConfiguration)};
}

}  // namespace trimtab::orchestrator::gateways
