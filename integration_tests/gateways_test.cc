// Gateways, with the Traefik profile. The test plays the pods; ./dev e2e has
// real ones.
#include "integration_tests/rig/built_in.h"
#include "integration_tests/rig/registry.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kGateway[] = "Gateway/edge";
constexpr char kHttp[] = "{name: http, protocol: HTTP, port: 80}";

// The first test to come finds the orchestrator ready without them.
void InstallOnce() {
  static bool installed = false;
  if (std::exchange(installed, true)) return;
  ASSERT_EVENTUALLY(
      json::StringAt(InfoOf("gateways"), {"reason"}) == "KindNotServed", true);
  ASSERT_OK(TheSuite().Fetch("orchestrator", "/readyz"));
  EXPECT_THAT(TheSuite().Fetch("orchestrator", "/metrics").value(),
              Not(HasSubstr(R"(controller="gateways")")));
  EXPECT_THAT(TheSuite().Fetch("gateway", "/metrics").value(),
              Not(HasSubstr(R"(kind="Gateway")")));
  const std::string data = os::Environment("TRIMTAB_PEER_DATA");
  std::string crds = os::ReadFile(TheSuite().root() +
                                  "/integration_tests/rig/gateway_kinds.yaml")
                         .value();
  if (!data.empty()) {
    crds.clear();
    for (const char* plural :
         {"gatewayclasses", "gateways", "httproutes", "referencegrants"})
      absl::StrAppend(
          &crds, "---\n",
          os::ReadFile(absl::StrCat(data, "/crds/gateway.networking.k8s.io_",
                                    plural, ".yaml"))
              .value());
  }
  ASSERT_OK(TheSuite().plane().Apply(crds));
  ASSERT_EVENTUALLY(TheSuite().plane().Apply(Profile("traefik")),
                    absl::OkStatus());
  StartService({"certificates"});
}

class GatewaysTest : public BuiltInTest {
 protected:
  // The profile's configuration and class, under the test's name.
  void SetUp() override {
    for (const char* kind : {"Gateway", "GatewayClass", "HTTPRoute"})
      NameKind(kind, "gateway.networking.k8s.io/v1");
    NameKind("ReferenceGrant", "gateway.networking.k8s.io/v1beta1");
    NameKind("NetworkPolicy", "networking.k8s.io/v1");
    NameKind("HorizontalPodAutoscaler", "autoscaling/v2");
    NameKind("PodDisruptionBudget", "policy/v1");
    ASSERT_NO_FATAL_FAILURE(InstallOnce());
    Patch("Namespace/$N",
          "{metadata: {labels: {trimtab.io/gateways: traefik}}}");
    Configure("{}");
    Apply(
        "{kind: GatewayClass, metadata: {name: $N}, spec: {controllerName: "
        "traefik.io/gateway-controller, "
        "parametersRef: {group: trimtab.io, kind: GatewayConfiguration, name: "
        "$N}}}");
  }

  void Configure(const std::string& spec) const {
    json::Value configuration =
        Yaml("{kind: GatewayConfiguration, metadata: {name: $N}}");
    json::Value& whole = json::Ensure(configuration, {"spec"}) =
        json::At(Get("GatewayConfiguration/traefik"), {"spec"});
    json::MergePatch(whole, Yaml("{dataPlane: {serviceType: ClusterIP}}"));
    json::MergePatch(whole, Yaml(spec));
    ASSERT_OK(TryApply(configuration));
  }

  void Listen(const std::string& listeners = kHttp,
              const std::string& name = "edge",
              const std::string& class_name = "$N") const {
    Apply(absl::StrCat("{kind: Gateway, metadata: {name: '", name,
                       "'}, spec: {gatewayClassName: ", class_name,
                       ", listeners: [", listeners, "]}}"));
  }

  std::string Programmed(const std::string& gateway = kGateway) const {
    PlayKubernetes(*this);
    return Condition(gateway, "Programmed");
  }

  // The reasons of a listener's conditions, and its routes.
  std::string Verdicts(int index, const std::string& gateway = kGateway) const {
    std::string text;
    for (int i = 0; i < 3; ++i)
      text += Field(gateway, absl::StrCat("/status/listeners/", index,
                                          "/conditions/", i, "/reason")) +
              " ";
    return text + Field(gateway, absl::StrCat("/status/listeners/", index,
                                              "/attachedRoutes"));
  }

  size_t Children() const {
    size_t count =
        List("ClusterRoleBinding", "trimtab.io/parent-namespace=$N").size() +
        List("ClusterRole", "trimtab.io/parent-namespace=$N").size();
    for (const char* kind :
         {"Rollout", "Deployment", "Service", "Certificate", "ServiceAccount",
          "Role", "RoleBinding", "NetworkPolicy"})
      count += List(kind, "trimtab.io/controller").size();
    return count;
  }
};

TEST_F(GatewaysTest, ItProvisionsReportsAnAddressAndLeavesNothing) {
  Configure("{dataPlane: {serviceType: LoadBalancer}}");
  Listen();
  ASSERT_EVENTUALLY(Programmed(), StartsWith("False AddressNotAssigned"));
  Patch("Service/edge-gateway",
        "{status: {loadBalancer: {ingress: [{hostname: lb.test}]}}}", "status");
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  EXPECT_THAT(Condition("GatewayClass/$N", "Accepted"), StartsWith("True"));
  EXPECT_THAT(Condition(kGateway, "Accepted"), StartsWith("True"));
  EXPECT_EQ(Field(kGateway, "/status/addresses"),
            R"([{"type":"Hostname","value":"lb.test"}])");
  EXPECT_THAT(
      Field("Deployment/edge-gateway-1", "/spec/template/spec"),
      AllOf(HasSubstr("namespaces=" + name_), HasSubstr("port80.address=:80"),
            HasSubstr("edge-gateway-tls")));
  EXPECT_THAT(Field("Secret/edge-gateway-tls", "/data/tls.crt"),
              Not(IsEmpty()));
  EXPECT_EQ(Field("NetworkPolicy/edge-gateway", "/spec/ingress"),
            R"([{"ports":[{"port":80,"protocol":"TCP"}]}])");
  ExpectSilence({"gateways", "gateway-classes", "rollouts"});

  Delete("GatewayClass/$N");
  ASSERT_EVENTUALLY(Condition("GatewayClass/$N", "Accepted"),
                    HasSubstr("in use by Gateway"));
  Delete(kGateway);
  ASSERT_EVENTUALLY(Exists(kGateway) || Exists("GatewayClass/$N"), false);
  ASSERT_EVENTUALLY(Children(), 0);
}

TEST_F(GatewaysTest, ARestoreKeepsItsAddressAndItsNamespaceCanBeDeleted) {
  Listen();
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  const std::string addresses = Field(kGateway, "/status/addresses");
  Restore({"Gateway", "Rollout", "ControllerRevision", "Deployment", "Service"},
          {"gateways", "rollouts"});
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  EXPECT_EQ(Field(kGateway, "/status/addresses"), addresses);
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Exists("Namespace/$N"), false);
  EXPECT_EQ(Children(), 0);
}

TEST_F(GatewaysTest, OnlyItsOwnClassesAndSelectedNamespacesAreServed) {
  Apply(
      "{kind: GatewayClass, metadata: {name: $N-other}, spec: {controllerName: "
      "example.test/other}}\n---\n"
      "{kind: GatewayClass, metadata: {name: $N-bare}, spec: {controllerName: "
      "trimtab.io/gateway}}");
  Listen(kHttp, "theirs", "$N-other");
  const std::string version =
      Field("Gateway/theirs", "/metadata/resourceVersion");
  ASSERT_EVENTUALLY(Condition("GatewayClass/$N-bare", "Accepted"),
                    StartsWith("False InvalidParameters"));
  Configure("{namespaceSelector: {matchLabels: {team: other}}}");
  Listen();
  ASSERT_EVENTUALLY(Condition(kGateway, "Accepted"),
                    StartsWith("False NamespaceNotAllowed"));
  Configure("{}");
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  Listen(kHttp, "edge", "$N-other");
  ASSERT_EVENTUALLY(Children(), 0);
  ASSERT_EVENTUALLY(Field(kGateway, "/metadata/finalizers"), IsEmpty());
  EXPECT_EQ(Field("Gateway/theirs", "/metadata/resourceVersion"), version);
  EXPECT_EQ(Field("GatewayClass/$N-other", "/metadata/finalizers"), "");
}

TEST_F(GatewaysTest, ABadListenerIsNamedAndWhatRunsStays) {
  Listen();
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  Listen(
      "{name: a, protocol: TCP, port: 1}, {name: b, protocol: HTTP, port: 2}, "
      "{name: c, protocol: HTTPS, port: 2, tls: {certificateRefs: [{name: "
      "x}]}}, "
      "{name: d, protocol: HTTP, port: 3, allowedRoutes: {kinds: [{kind: "
      "TCPRoute}]}}");
  ASSERT_EVENTUALLY(Condition(kGateway, "Accepted"),
                    StartsWith("False ListenersNotValid"));
  EXPECT_THAT(Verdicts(0), StartsWith("UnsupportedProtocol"));
  EXPECT_EQ(Verdicts(1), "Accepted ProtocolConflict ResolvedRefs 0");
  EXPECT_EQ(Verdicts(2), "Accepted ProtocolConflict InvalidCertificateRef 0");
  EXPECT_EQ(Verdicts(3), "Accepted NoConflicts InvalidRouteKinds 0");
  EXPECT_EQ(Field("Service/edge-gateway", "/spec/ports/0/port"), "80");

  // One hostname on two ports is no conflict, but this proxy can have no
  // neighbour.
  Listen(
      "{name: a, protocol: HTTP, port: 80, hostname: a.test}, {name: b, "
      "protocol: HTTP, port: 81, hostname: a.test}");
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  const std::string odd = "z1." + std::string(70, 'x');
  Listen(kHttp, odd);
  ASSERT_EVENTUALLY(Condition("Gateway/" + odd, "Accepted"),
                    StartsWith("False NamespaceInUse"));
  Configure("{dataPlane: {adminPort: 81}}");
  ASSERT_EVENTUALLY(Verdicts(1), StartsWith("PortUnavailable"));
  Patch("GatewayClass/$N", "{spec: {parametersRef: {kind: Typo}}}");
  ASSERT_EVENTUALLY(Condition(kGateway, "Accepted"),
                    StartsWith("False InvalidParameters"));
  EXPECT_TRUE(Exists("Rollout/edge-gateway"));
  Patch("GatewayClass/$N",
        "{spec: {parametersRef: {kind: GatewayConfiguration}}}");
  Delete(kGateway);
  ASSERT_EVENTUALLY(Programmed("Gateway/" + odd), StartsWith("True"));
}

TEST_F(GatewaysTest,
       ASecretElsewhereNeedsAGrantAndRoutesCountWhereTheyAreAllowed) {
  Configure("{proxyScope: Cluster}");
  const Corner other(Admin(), name_ + "-other");
  Listen(
      R"({name: tls, protocol: HTTPS, port: 443, hostname: '*.a.test', tls: {certificateRefs: [{name: tls, namespace: $N-other}]},
             allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {routes: $N}}}}},
            {name: same, protocol: HTTP, port: 80}, {name: all, protocol: HTTP, port: 81, allowedRoutes: {namespaces: {from: All}}})");
  ASSERT_EVENTUALLY(Verdicts(0), "Accepted NoConflicts RefNotPermitted 0");
  const auto grant = [&](const std::string& secret) {
    other.Apply(
        absl::StrCat("{kind: ReferenceGrant, metadata: {name: a}, spec: {to: "
                     "[{group: '', kind: Secret, name: ",
                     secret,
                     "}], from: [{group: gateway.networking.k8s.io, kind: "
                     "Gateway, namespace: ",
                     name_, "}]}}"));
  };
  grant("tls");
  ASSERT_EVENTUALLY(Programmed(), AllOf(StartsWith("False Invalid"),
                                        HasSubstr("no PEM certificate")));
  other.Apply("{kind: Secret, metadata: {name: tls}, data: " +
              Field("Secret/edge-gateway-tls", "/data") + "}");
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));

  const auto route = [&](const Corner& where, const std::string& name,
                         const std::string& parent,
                         const std::string& more = "") {
    where.Apply(absl::StrCat("{kind: HTTPRoute, metadata: {name: ", name,
                             "}, spec: {parentRefs: [{name: edge, ", parent,
                             "}], ", more, "}}"));
  };
  route(*this, "a", "");
  route(*this, "b", "sectionName: same");
  route(other, "c", "");
  route(other, "d", "namespace: " + name_, "hostnames: [x.a.test]");
  route(other, "e", "namespace: " + name_, "hostnames: [a.test]");
  Patch("Namespace/$N-other", "{metadata: {labels: {routes: $N}}}");
  ASSERT_EVENTUALLY(Verdicts(0) + Verdicts(1) + Verdicts(2),
                    ::testing::MatchesRegex(".* 1.* 2.* 3"));
  grant("another");
  ASSERT_EVENTUALLY(Verdicts(0), HasSubstr("RefNotPermitted"));
}

TEST_F(
    GatewaysTest,
    AControlPlaneAloneReachesTheAdminPortAndGetsOnlyRightsThatTheProvisionerHas) {
  const auto with = [&](const std::string& rule) {
    Configure(absl::StrCat(
        R"({dataPlane: {adminPort: 8444, targetPorts: {HTTP: 8000}, autoscaling: {maxReplicas: 3}, disruptionBudget: {maxUnavailable: 1}},
        controlPlane: {template: {spec: {containers: [{name: c, image: c, args: ['${NAMESPACE}/${ADMIN_SERVICE}']}]}},
        clusterRules: [{apiGroups: [''], )",
        rule, "}]}}"));
  };
  with("resources: [nodes], verbs: [delete]");
  Listen();
  ASSERT_EVENTUALLY(Programmed(), AllOf(StartsWith("False WriteFailed"),
                                        HasSubstr("not currently held")));
  with("resources: [services], verbs: [list]");
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  EXPECT_EQ(Field("Deployment/edge-gateway-control",
                  "/spec/template/spec/containers/0/args/0"),
            name_ + "/edge-gateway-admin");
  EXPECT_EQ(Field("ClusterRoleBinding/trimtab:gateway:$N:edge-gateway-control",
                  "/subjects/0/name"),
            "edge-gateway-control");
  EXPECT_EQ(Field("Service/edge-gateway", "/spec/ports/0/targetPort") +
                Field("Service/edge-gateway-admin", "/spec/clusterIP"),
            "8000None");
  EXPECT_THAT(Field("NetworkPolicy/edge-gateway", "/spec/ingress/1"),
              AllOf(HasSubstr("8444"), HasSubstr("trimtab.io/control-plane")));
  EXPECT_THAT(Field("Certificate/edge-gateway", "/spec/dnsNames"),
              HasSubstr("*.edge-gateway-admin."));
  EXPECT_TRUE(Exists("HorizontalPodAutoscaler/edge-gateway") &&
              Exists("PodDisruptionBudget/edge-gateway"));
  // The autoscaler is not fought.
  Patch("Rollout/edge-gateway", "{spec: {replicas: 3}}", "scale");
  ASSERT_EVENTUALLY(
      (Programmed(), Field("Rollout/edge-gateway", "/status/replicas")), "3");
  Configure("{}");
  ASSERT_EVENTUALLY(
      (Programmed(), List("ClusterRole", "trimtab.io/parent-namespace=$N")),
      SizeIs(1));
}

TEST_F(GatewaysTest, PluginsComeFromArtifactsAndAnExtensionInUseStays) {
  const Registry registry(*this, name_);
  const std::string folder = TheFolder().Path(name_);
  const std::string archive =
      os::Output(
          {{"sh", "-c",
            R"(mkdir "$0" && cd "$0" && printf one >handler.lua && tar -cz .)",
            folder}})
          .value();
  const auto plugin = [&](const std::string& tag) {
    Configure(
        "{extensions: [cloud], plugins: [{name: auth, mountPath: "
        "/plugins/auth, image: '$N.test/app:" +
        tag + "'}]}");
  };
  plugin("v1");
  Listen();
  ASSERT_EVENTUALLY(Programmed(), StartsWith("False ExtensionNotFound"));
  Apply(
      "{kind: Secret, metadata: {name: cloud}}\n---\n"
      "{kind: GatewayExtension, metadata: {name: cloud}, spec: "
      "{certificateSecret: cloud, env: [{name: REGION, value: eu}]}}");
  ASSERT_EVENTUALLY(Condition(kGateway, "ResolvedRefs"),
                    StartsWith("False PluginNotPulled"));
  registry.PutManifest(
      "v2", "{layers: [{digest: '" + registry.PutBlob(archive) + "'}]}");
  plugin("v2");
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  const auto files = [&] {
    std::vector<std::string> all;
    for (const json::Value& map : List("ConfigMap", "trimtab.io/controller"))
      all.push_back(json::Serialize(json::At(map, {"binaryData"})));
    return all;
  };
  EXPECT_THAT(files(), ElementsAre(R"({"handler.lua":"b25l"})"));
  EXPECT_THAT(
      Field("Deployment/edge-gateway-1", "/spec/template/spec/containers/0"),
      AllOf(HasSubstr("/plugins/auth"), HasSubstr("REGION"),
            HasSubstr("/var/run/gateway/extensions/cloud")));

  registry.PutManifest(
      "v3", "{layers: [{digest: '" + registry.PutBlob("two") +
                "', annotations: {org.opencontainers.image.title: a.wasm}}]}");
  plugin("v3");
  ASSERT_EVENTUALLY(files(), SizeIs(2));
  AwaitRest("gateways");
  EXPECT_THAT(files(), SizeIs(2));
  ASSERT_EVENTUALLY((Programmed(), files()),
                    ElementsAre(R"({"a.wasm":"dHdv"})"));

  Delete("GatewayExtension/cloud");
  ASSERT_EVENTUALLY(Ready("GatewayExtension/cloud"), HasSubstr("in use by"));
  Configure("{}");
  ASSERT_EVENTUALLY((Programmed(), Exists("GatewayExtension/cloud")), false);
}

TEST_F(GatewaysTest, ItSurvivesAKillAtEveryWrite) {
  Listen();
  ASSERT_EVENTUALLY(Programmed(), StartsWith("True"));
  const size_t children = Children();
  KillTrials().KillAtEveryWrite(
      25,
      [&](const auto& revive) {
        Delete(kGateway);
        ASSERT_EVENTUALLY((revive(), Children() + List("Gateway").size() +
                                         List("ControllerRevision").size()),
                          0);
        Listen();
        ASSERT_EVENTUALLY((revive(), Programmed()), StartsWith("True"));
        ASSERT_EQ(Children(), children);
      },
      [] { AwaitRest("gateways"); });
}

}  // namespace
}  // namespace trimtab::rig
