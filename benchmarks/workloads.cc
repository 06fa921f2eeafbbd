#include "benchmarks/workloads.h"

#include <random>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace trimtab::bench {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int Below(int bound) { return static_cast<int>(random_() % bound); }

  std::string Hex(int length) {
    std::string text(length, ' ');
    for (char& c : text) c = "0123456789abcdef"[Below(16)];
    return text;
  }

  std::string Word() {
    constexpr const char* kWords[] = {
        "auth",    "billing", "cache",  "catalog", "checkout", "events",
        "export",  "gateway", "ledger", "mail",    "media",    "orders",
        "profile", "queue",   "report", "search",  "shard",    "stock",
        "stream",  "tax",     "token",  "upload",  "users",    "worker"};
    return kWords[Below(std::size(kWords))];
  }

 private:
  std::mt19937 random_;
};

json::Value Probe(const std::string& path, int port, Dice& dice) {
  return {{"httpGet", {{"path", path}, {"port", port}}},
          {"initialDelaySeconds", 1 + dice.Below(30)}};
}

json::Value Container(const std::string& name, bool batch, Dice& dice) {
  json::Array env;
  for (int i = 0, count = 3 + dice.Below(batch ? 6 : 10); i < count; ++i) {
    const std::string key = absl::StrCat(dice.Word(), "_", i);
    if (dice.Below(4) == 0) {
      json::Value variable = json::Object{{"name", key}};
      json::Ensure(variable, {"valueFrom", "secretKeyRef"}) = {
          {"name", dice.Word()}, {"key", dice.Word()}};
      env.push_back(variable);
    } else {
      env.push_back(
          {{"name", key},
           {"value", absl::StrCat("https://", dice.Word(), ".", dice.Word(),
                                  ".svc:", 1024 + dice.Below(9000))}});
    }
  }
  const json::Value amounts = {
      {"cpu", absl::StrCat(50 * (1 + dice.Below(19)), "m")},
      {"memory", absl::StrCat(64 << dice.Below(4), "Mi")}};
  json::Object container = {
      {"name", name},
      {"image", absl::StrCat("example.com/", dice.Word(), ":", dice.Hex(12))},
      {"env", env},
      {"resources", {{"requests", amounts}, {"limits", amounts}}},
      {"volumeMounts",
       json::Array{{{"name", "config"}, {"mountPath", "/etc/" + dice.Word()}},
                   {{"name", "scratch"}, {"mountPath", "/tmp"}}}}};
  if (batch) {
    json::Array arguments;
    for (int i = 2 + dice.Below(8); i > 0; --i)
      arguments.emplace_back(
          absl::StrCat("--", dice.Word(), "=", dice.Hex(4 + dice.Below(12))));
    container["args"] = arguments;
  } else {
    const int port = 1024 + dice.Below(9000);
    container["ports"] =
        json::Array(1, json::Value{{"name", name}, {"containerPort", port}});
    container["livenessProbe"] = Probe("/healthz", port, dice);
    container["readinessProbe"] = Probe("/" + dice.Word(), port, dice);
  }
  return container;
}

std::string Workload(const api::Kind& kind, bool batch, int index) {
  Dice own(index + kApps);
  Dice app(index % kApps);
  Dice& dice = batch ? own : app;
  json::Array containers;
  for (int i = 0, count = 1 + dice.Below(3); i < count; ++i)
    containers.push_back(Container(absl::StrCat("c", i), batch, dice));
  const std::string owner = absl::StrCat(dice.Word(), "-", dice.Hex(10));
  const json::Value reference = {{"apiVersion", batch ? "batch/v1" : "apps/v1"},
                                 {"kind", batch ? "Job" : "ReplicaSet"},
                                 {"name", owner},
                                 {"uid", dice.Hex(32)},
                                 {"controller", true}};
  json::Value config = json::Object{{"name", "config"}};
  json::Ensure(config, {"configMap", "name"}) = owner;
  return json::Serialize(
      {{"apiVersion", kind.api_version()},
       {"kind", kind.kind()},
       {"metadata",
        {{"name", absl::StrCat("pod-", index)},
         {"labels",
          {{"app", absl::StrCat("app-", index % kApps)},
           {"team", dice.Word()},
           {"pod-template-hash", dice.Hex(10)}}},
         {"annotations",
          {{"checksum/config", dice.Hex(64)},
           {"example.com/trace", own.Hex(32)}}},
         {"ownerReferences", json::Array(1, reference)}}},
       {"spec",
        {{"nodeName", absl::StrCat("node-", own.Below(500))},
         {"restartPolicy", batch ? "Never" : "Always"},
         {"containers", containers},
         {"volumes",
          json::Array{config,
                      {{"name", "scratch"}, {"emptyDir", json::Object()}}}}}}});
}

constexpr char kCrd[] = R"(
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $1.bench.trimtab.io}
spec:
  group: bench.trimtab.io
  scope: Namespaced
  names: {kind: $0, plural: $1}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
)";

}  // namespace

api::Kind PodKind() { return cluster::MakeKind("v1", "Pod"); }
api::Kind WorkloadKind() {
  return cluster::MakeKind("bench.trimtab.io/v1", "Workload");
}

absl::Status InstallWorkloadKinds(Lab& lab) {
  return lab.plane().Apply(
      absl::StrCat(absl::Substitute(kCrd, "Workload", "workloads"),
                   absl::Substitute(kCrd, "Census", "censuses"), R"(
---
{apiVersion: v1, kind: Namespace, metadata: {name: bench}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: bench}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bench}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: bench, name: default}]
)"));
}

absl::Status CreateWorkloads(Lab& lab, const api::Kind& kind,
                             const std::string& shape, int count) {
  if (shape != "web" && shape != "batch")
    return absl::InvalidArgumentError("--shape is web or batch");
  Progress(absl::StrCat("creating ", count, " of the kind ", kind.kind()));
  return lab.Write(count, [&](int i) {
    return MakeWrite(api::Write::VERB_CREATE, kind, kNamespace, "",
                     Workload(kind, shape == "batch", i));
  });
}

}  // namespace trimtab::bench
