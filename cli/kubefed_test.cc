#include "cli/kubefed.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"

namespace trimtab::cli {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

std::string Federated(const std::string& kind, const std::string& spec,
                      const std::string& name = "web") {
  return absl::StrCat(
      "---\n{apiVersion: types.kubefed.io/v1beta1, kind: Federated", kind,
      ", metadata: {name: '", name, "', namespace: shop}, spec: ", spec, "}\n");
}

absl::StatusOr<Imported> Import(const std::string& yaml,
                                const ImportOptions& options = {
                                    .namespace_scoped = true}) {
  return ImportKubeFed(json::ParseYaml(yaml).value(), options);
}

std::string Last(const absl::StatusOr<Imported>& imported,
                 const std::string& pointer) {
  return json::SerializeSorted(
      imported.value().objects.back().at_pointer(pointer));
}

TEST(KubeFedImportTest, PlacementIsThatOfTheObjectAndItsNamespaceTogether) {
  const auto placement = [](const std::string& outer, const std::string& own) {
    return Last(
        Import(Federated("ConfigMap", "{placement: " + own + "}") +
                   Federated("Namespace", "{placement: " + outer + "}", "shop"),
               {}),
        "/spec/placement");
  };
  const std::string prod = "{clusterSelector: {matchLabels: {env: prod}}}";
  EXPECT_EQ(placement("{clusters: [{name: a}, {name: b}]}",
                      "{clusters: [{name: b}, {name: c}]}"),
            R"({"clusters":[{"name":"b"}]})");
  EXPECT_EQ(
      placement("{clusters: [{name: a}]}", prod),
      R"({"clusterSelector":{"matchLabels":{"env":"prod"}},"clusters":[{"name":"a"}]})");
  EXPECT_EQ(
      placement(prod, "{clusterSelector: {matchLabels: {env: test}}}"),
      R"({"clusterSelector":{"matchExpressions":[{"key":"env","operator":"In","values":["prod"]}],"matchLabels":{"env":"test"}}})");
  EXPECT_EQ(
      placement("{clusterSelector: {}}", "{clusters: [], clusterSelector: {}}"),
      R"({"clusters":[]})");
  EXPECT_EQ(placement("{clusterSelector: {}}", "{}"), R"({"clusters":[]})");
  EXPECT_EQ(placement("{clusterSelector: {}}", "{clusterSelector: {}}"),
            R"({"clusterSelector":{}})");
  const auto alone =
      Import(Federated("ConfigMap", "{placement: " + prod + "}"), {});
  EXPECT_EQ(Last(alone, "/spec/placement"), R"({"clusters":[]})");
  EXPECT_THAT(alone->notes, Contains(HasSubstr("no FederatedNamespace shop")));
}

TEST(KubeFedImportTest, OverridesBecomeStrictPatchesWithTheSameResult) {
  const auto imported = Import(Federated("Deployment", R"({
      retainReplicas: true, template: {metadata: {annotations: {never: sent}}, spec: {paused: false}},
      overrides: [{clusterName: a, clusterOverrides: [
        {path: /spec/paused, value: true}, {path: /spec/replicas, value: 2},
        {op: add, path: /metadata/annotations/a, value: b}]}, {clusterName: b}]})"));
  EXPECT_EQ(
      Last(imported, "/spec/overrides"),
      R"([{"clusterName":"a","patches":[{"op":"replace","path":"/spec/paused","value":true},)"
      R"({"op":"add","path":"/spec/replicas","value":2},{"op":"add","path":"/metadata/annotations","value":{}},)"
      R"({"op":"add","path":"/metadata/annotations/a","value":"b"}]}])");
  EXPECT_EQ(Last(imported, "/spec/retainedFields"),
            R"([{"paths":["/spec/replicas"]}])");
  EXPECT_EQ(Last(imported, "/spec/resources/0/metadata"),
            R"({"name":"web","namespace":"shop"})");
  EXPECT_THAT(imported->notes, Contains(HasSubstr("annotations are left out")));
}

TEST(KubeFedImportTest, WhatKubeFedLeftAloneStaysSo) {
  EXPECT_EQ(Last(Import(Federated(
                     "Namespace",
                     "{overrides: [{clusterName: a, clusterOverrides: [{op: "
                     "add, path: /metadata/annotations, value: {a: b}}]}]}")),
                 "/spec/overrides/0/patches/1/value"),
            R"({"a":"b","trimtab.io/retain":"true"})");
  const auto service = Import(
      Federated("Service",
                "{placement: {clusters: [{name: a}, {name: gone}]}, template: "
                "{spec: {clusterIP: 10.0.0.9, ports: [{nodePort: 30000}]}}}") +
      "---\n{apiVersion: core.kubefed.io/v1beta1, kind: KubeFedCluster, "
      "metadata: {name: a}, spec: {apiEndpoint: a}}");
  EXPECT_EQ(Last(service, "/spec/retainedFields/0/paths") +
                Last(service, "/spec/placement/clusters"),
            R"(["/spec/clusterIP"][{"name":"a"}])");
  EXPECT_THAT(service->notes, Contains(HasSubstr("nodePorts")));
}

TEST(KubeFedImportTest, AClusterKeepsItsLabelsAndPerhapsItsToken) {
  const std::string cluster = R"(---
{apiVersion: core.kubefed.io/v1beta1, kind: KubeFedCluster, metadata: {name: a, namespace: kubefed, labels: {env: prod}},
 spec: {apiEndpoint: "10.0.0.1:6443", caBundle: Y2E=, secretRef: {name: a-x7}}}
)";
  EXPECT_EQ(
      Last(Import(cluster), ""),
      R"({"apiVersion":"trimtab.io/v1alpha1","kind":"MemberCluster","metadata":{"labels":{"env":"prod"},"name":"a"},)"
      R"("spec":{"caBundle":"Y2E=","hubName":"hub","secretRef":{"name":"trimtab-member-a"},"server":"https://10.0.0.1:6443"}})");
  const auto both = Import(cluster +
                           "---\n{apiVersion: v1, kind: Secret, metadata: "
                           "{name: a-x7}, data: {token: dG9r}}");
  ASSERT_EQ(both->objects.size(), 2);
  EXPECT_EQ(json::StringAt(both->objects[0], {"data", "token"}), "dG9r");
}

TEST(KubeFedImportTest, OtherKindsNeedTheirTypeConfigAndMistakesAreNamed) {
  const std::string widget =
      Federated("Widget", "{}", "system:" + std::string(70, 'w'));
  EXPECT_THAT(Import(widget).status().message(),
              HasSubstr("FederatedTypeConfig"));
  const auto known = Import(widget + R"(---
{apiVersion: core.kubefed.io/v1beta1, kind: FederatedTypeConfig, metadata: {name: widgets.a.io},
 spec: {federatedType: {kind: FederatedWidget}, targetType: {group: a.io, version: v2, kind: Widget, scope: Cluster}}})");
  EXPECT_EQ(Last(known, "/kind") + Last(known, "/spec/resources/0/apiVersion"),
            R"("ClusterPropagation""a.io/v2")");
  EXPECT_TRUE(kube::IsDnsLabel(
      json::StringAt(known->objects[0], {"metadata", "name"})));
  EXPECT_THAT(Import(Federated("Job", "{}") + Federated("Job", "{}"))
                  .status()
                  .message(),
              HasSubstr("twice"));
  EXPECT_THAT(
      Import(Federated("Job",
                       "{overrides: [{clusterName: a, clusterOverrides: "
                       "[{path: /a/b, value: 1}]}]}"))
          .status()
          .message(),
      HasSubstr("FederatedJob shop/web: the override for a: cannot add /a/b"));
  EXPECT_THAT(Import("{apiVersion: v1, kind: Pod, metadata: {name: p}}")
                  .status()
                  .message(),
              HasSubstr("no Federated object"));
}

}  // namespace
}  // namespace trimtab::cli
