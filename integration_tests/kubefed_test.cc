// The cut-over from KubeFed: manifests are imported, and take over its copies.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "integration_tests/rig/federation.h"
#include "libs/json/yaml.h"

namespace trimtab::rig {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// Takes the hub's objects, and the copies on the first two members.
class KubeFedTest : public FederationTest {
 protected:
  // What KubeFed sends: the template with its name and label, patched, in a
  // POST. kubectl applies the patch, so that it is not Trimtab's reading of it.
  void CopyAsKubeFedDoes(const json::Value& federated) {
    const std::string kind(
        json::StringAt(federated, {"kind"}).substr(std::strlen("Federated")));
    json::Value copy = json::ObjectAt(federated, {"spec", "template"});
    json::MergePatch(
        copy, Yaml("{metadata: {labels: {kubefed.io/managed: 'true'}}}"));
    json::MergePatch(
        copy, {{"kind", kind}, {"apiVersion", KindNamed(kind).api_version()}});
    const std::string name(json::StringAt(federated, {"metadata", "name"}));
    const std::string ns(
        kind == "Namespace"
            ? ""
            : json::StringAt(federated, {"metadata", "namespace"}));
    json::Ensure(copy, {"metadata", "name"}) = name;
    if (!ns.empty()) json::Ensure(copy, {"metadata", "namespace"}) = ns;
    const std::string reference =
        absl::StrCat(kind, "/", kube::QualifiedName(ns, name));
    for (const int member : {1, 2}) {
      json::Array patch;
      for (const json::Value& rule :
           json::ArrayAt(federated, {"spec", "overrides"})) {
        if (json::StringAt(rule, {"clusterName"}) != TheMember(member).name)
          continue;
        for (const json::Value& each :
             json::ArrayAt(rule, {"clusterOverrides"}))
          patch.emplace_back(each).as_object().emplace("op", "replace");
      }
      const sandbox::ControlPlane& plane = *TheMember(member).plane;
      const auto patched =
          plane.Kubectl({"patch", "--local", "-f", "-", "--type=json", "-o",
                         "json", "-p", json::Serialize(patch)},
                        json::Serialize(copy));
      ASSERT_OK(patched);
      ASSERT_OK(plane.Kubectl(
          {"create", "--field-manager=controller-manager", "-f", "-"},
          *patched));
      copies_.emplace_back(member, reference);
    }
  }

  // Each copy, with its UID and generation, but without labels.
  std::vector<std::string> Copies() const {
    std::vector<std::string> all;
    for (const auto& [member, reference] : copies_) {
      json::Value copy = On(member).Get(reference);
      for (const char* field :
           {"labels", "annotations", "managedFields", "resourceVersion"})
        json::Erase(copy, {"metadata", field});
      all.push_back(json::SerializeSorted(copy));
    }
    return all;
  }

  // `manifests` start with the FederatedNamespace `ns`.
  void MakeCopies(const std::string& manifests, const std::string& ns) {
    const auto objects = json::ParseYaml(manifests).value();
    for (const json::Value& federated : objects) CopyAsKubeFedDoes(federated);
    Apply(absl::StrCat("{kind: Namespace, metadata: {name: ", ns,
                       "}}\n---\n{kind: ServiceAccount, metadata: {name: "
                       "deployer, namespace: ",
                       ns, "}}"));
    for (const int member : {1, 2}) {
      TheMember(member).Join({"--grant", ns + "/deployer"});
      TheMember(member).Join({"--grant", name_ + "/deployer",
                              "--role=cluster-admin", "--cluster-wide"});
    }
  }

  void CutOver(const std::string& manifests, const std::string& ns) {
    const std::vector<std::string> before = Copies();
    const std::string file = TheFolder().Path("federated.yaml");
    ASSERT_OK(os::WriteFile(file, manifests));
    ASSERT_OK(TheSuite().plane().Apply(
        TrimtabAsAdmin({"import", "kubefed", "-f", file, "--cluster-account",
                        name_ + "/deployer"})));
    AwaitApplied(ns);
    EXPECT_EQ(Copies(), before);
    for (const auto& [member, reference] : copies_) {
      EXPECT_EQ(On(member).Field(reference, "/metadata/labels/trimtab.io~1hub"),
                "hub")
          << reference;
      EXPECT_EQ(
          On(member).Field(reference, "/metadata/labels/kubefed.io~1managed"),
          "")
          << reference;
    }
    const FederationAudit audit;
    RestartFederation();
    AwaitFederationAtRest();
    EXPECT_THAT(audit.Writes(), ::testing::IsEmpty());
  }

  static void AwaitApplied(const std::string& ns) {
    ASSERT_OK(TheSuite().plane().Kubectl(
        {"-n", ns, "wait", "--for=condition=Applied",
         "propagations,clusterpropagations", "--all", "--timeout=60s"}));
  }

  // Takes fields out of a Propagation's resource.
  static void Remove(const std::string& ns, const std::string& name,
                     const std::vector<std::string>& paths) {
    json::Array patch;
    for (const std::string& path : paths)
      patch.push_back({{"op", "remove"}, {"path", "/spec/resources/0" + path}});
    ASSERT_OK(TheSuite().plane().Kubectl({"-n", ns, "patch", "propagation",
                                          name, "--type=json", "-p",
                                          json::Serialize(patch)}));
    AwaitApplied(ns);
  }

  static void Clean(const std::string& ns) {
    ASSERT_OK(TheSuite().plane().Kubectl(
        {"-n", ns, "delete", "propagations", "--all", "--timeout=60s"}));
  }

  std::vector<std::pair<int, std::string>> copies_;
};

TEST_F(KubeFedTest, CopiesAreTakenOverInPlaceAndTheirFieldsCanBeRemoved) {
  const std::string ns = name_ + "-shop";
  const std::string manifests = absl::StrReplaceAll(R"(
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: $S, namespace: $S}
spec: {placement: {clusters: [{name: member-1}, {name: member-2}]}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedDeployment
metadata: {name: cart, namespace: $S}
spec:
  retainReplicas: true
  placement: {clusterSelector: {}}
  template:
    metadata: {labels: {tier: front}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: cart}}
      template:
        metadata: {labels: {app: cart}}
        spec:
          containers:
            - {name: cart, image: cart, env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]}
            - {name: sidecar, image: sidecar}
  overrides: [{clusterName: member-2, clusterOverrides: [{path: /spec/template/spec/containers/0/image, value: canary}]}]
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedService
metadata: {name: cart, namespace: $S}
spec:
  placement: {clusterSelector: {}}
  template: {spec: {type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81}]}}
)",
                                                    {{"$S", ns}});
  MakeCopies(manifests, ns);
  const std::string deployment = absl::StrCat("Deployment/", ns, "/cart");
  const std::string service = absl::StrCat("Service/", ns, "/cart");
  On(1).Patch(deployment, "{spec: {replicas: 9}}", "scale");
  CutOver(manifests, ns);
  // Its namespace's placement leaves that member out.
  EXPECT_THAT(Field(absl::StrCat("Propagation/", ns, "/service-cart"),
                    "/status/members"),
              ::testing::Not(HasSubstr("member-3")));

  const std::string containers = "/spec/template/spec/containers";
  const std::string first_port = On(2).Field(service, "/spec/ports/0");
  Remove(ns, "deployment-cart",
         {"/metadata/labels", containers + "/1", containers + "/0/env/0",
          containers + "/0/ports"});
  Remove(ns, "service-cart", {"/spec/ports/1"});
  for (const std::string& gone : {std::string("/metadata/labels/tier"),
                                  containers + "/1", containers + "/0/ports"})
    EXPECT_EQ(On(2).Field(deployment, gone), "") << gone;
  EXPECT_EQ(On(2).Field(deployment, containers + "/0/env"),
            R"([{"name":"B","value":"b"}])");
  EXPECT_EQ(On(2).Field(service, "/spec/ports"), "[" + first_port + "]");
  EXPECT_EQ(On(1).Field(deployment, "/spec/replicas"), "9");
  Clean(ns);
}

TEST_F(KubeFedTest, KubeFedsOwnSampleIsTakenOver) {
  const std::string data = os::Environment("TRIMTAB_PEER_DATA");
  if (data.empty()) GTEST_SKIP() << "TRIMTAB_PEER_DATA is not set";
  const std::string folder = data + "/federated";
  EXPECT_THAT(TrimtabAsAdmin({"import", "kubefed", "-f", folder}),
              StartsWith("---\napiVersion: trimtab.io/"));
  std::string manifests =
      os::ReadFile(folder + "/federatednamespace.yaml").value();
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator(folder)) {
    if (file.extension() == ".yaml" && file.stem() != "federatednamespace")
      absl::StrAppend(&manifests, "\n---\n", os::ReadFile(file).value());
  }
  absl::StrReplaceAll({{"cluster1", "member-1"}, {"cluster2", "member-2"}},
                      &manifests);
  const std::string ns = "test-namespace";
  MakeCopies(manifests, ns);
  ASSERT_EQ(copies_.size(), 12);
  CutOver(manifests, ns);
  EXPECT_EQ(On(2).Field("Deployment/test-namespace/test-deployment",
                        "/spec/replicas"),
            "5");
  Remove(ns, "configmap-test-configmap", {"/data/A"});
  Remove(ns, "serviceaccount-test-serviceaccount",
         {"/automountServiceAccountToken"});
  Remove(ns, "deployment-test-deployment", {"/metadata/labels"});
  EXPECT_EQ(On(1).Field("ConfigMap/test-namespace/test-configmap", "/data"),
            "");
  EXPECT_EQ(On(2).Field("ConfigMap/test-namespace/test-configmap", "/data"),
            R"({"foo":"bar"})");
  EXPECT_EQ(On(1).Field("ServiceAccount/test-namespace/test-serviceaccount",
                        "/automountServiceAccountToken"),
            "");
  EXPECT_EQ(On(2).Field("Deployment/test-namespace/test-deployment",
                        "/metadata/labels/app"),
            "");
  Clean(ns);
}

}  // namespace
}  // namespace trimtab::rig
