// Claims are made, and swept after a restart.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/definitions.h"
#include "libs/claims/crds.h"
#include "libs/os/wait.h"

namespace trimtab::bench {
namespace {

using Bound = Report::Bound;

constexpr char kGroup[] = "bench.trimtab.io";

// What each claim is composed of, as JSON in which NAME stands for its name.
json::Array Composed(const std::string& shape) {
  json::Array objects;
  objects.emplace_back(
      R"({"metadata":{"name":"NAME-key","annotations":{"trimtab.io/connection-details":"true"}},)"
      R"("apiVersion":"v1","kind":"Secret","stringData":{"password":"NAME"}})");
  for (int i = 0; shape == "batch" && i < 8; ++i) {
    objects.emplace_back(absl::StrCat(
        R"({"metadata":{"name":"NAME-)", i,
        R"("},"apiVersion":"v1","kind":"ConfigMap","data":{"script":")",
        std::string(2000, static_cast<char>('a' + i)), "\"}}"));
  }
  if (shape == "batch") return objects;
  objects.emplace_back(
      R"({"metadata":{"name":"NAME"},"apiVersion":"v1","kind":"Service",)"
      R"("spec":{"clusterIP":"None","selector":{"db":"NAME"},"ports":[{"port":5432}]}})");
  objects.emplace_back(
      R"({"metadata":{"name":"NAME"},"apiVersion":"apps/v1","kind":"StatefulSet","spec":{)"
      R"("serviceName":"NAME","selector":{"matchLabels":{"db":"NAME"}},"template":{)"
      R"("metadata":{"labels":{"db":"NAME"}},"spec":{"containers":[{"name":"postgres","image":"postgres:17",)"
      R"("envFrom":[{"secretRef":{"name":"NAME-key"}}],"volumeMounts":[{"name":"data","mountPath":"/data"}]}]}},)"
      R"("volumeClaimTemplates":[{"metadata":{"name":"data"},"spec":{"accessModes":["ReadWriteOnce"],)"
      R"("resources":{"requests":{"storage":"5Gi"}}}}]}})");
  return objects;
}

absl::Status Prepare(Lab& lab, const Settings& settings,
                     const std::string& side) {
  ABSL_ASSIGN_OR_RETURN(const json::Value definition,
                        MakeDefinition(lab, kGroup));
  ABSL_ASSIGN_OR_RETURN(const std::string address,
                        lab.folder().Address("step"));
  std::string manifests = absl::StrReplaceAll(
      R"(---
{apiVersion: v1, kind: Namespace, metadata: {name: bench}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: operators}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: composer, namespace: operators}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: composer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: operators, name: composer}]
---
apiVersion: trimtab.io/v1alpha1
kind: Composition
metadata: {name: postgres}
spec:
  compositeTypeRef: {apiVersion: bench.trimtab.io/v1, kind: XDatabase}
  serviceAccount: {namespace: operators, name: composer}
  pipeline: [{step: compose, CALLEE: {address: "ADDRESS"}, input: {objects: OBJECTS}}]
)",
      {{"CALLEE", side == "function" ? "function" : "reconciler"},
       {"ADDRESS", address},
       {"OBJECTS", json::Serialize(Composed(settings.shape))}});
  ABSL_ASSIGN_OR_RETURN(const auto crds, claims::RenderCrds(definition));
  for (const json::Value& object :
       side == "floor" ? crds : std::vector{definition})
    absl::StrAppend(&manifests, "---\n", json::Serialize(object), "\n");
  return lab.plane().Apply(manifests);
}

// One side's controllers.
class Subject {
 public:
  Subject(Lab& lab, const Settings& settings, std::string side)
      : lab_(lab), settings_(settings), side_(std::move(side)) {}

  absl::Status Start() {
    const kube::ServiceAccount account{"operators", "composer"};
    if (side_ == "floor") {
      ABSL_RETURN_IF_ERROR(lab_.Warm("/apis/bench.trimtab.io/v1/databases"));
      ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                            lab_.KubeconfigOf(account));
      std::vector<std::string> command = {settings_.peers, "claims-floor",
                                          "--kubeconfig=" + kubeconfig};
      for (const json::Value& text : Composed(settings_.shape))
        command.push_back(absl::StrCat("--object=", json::StringAt(text, {})));
      ABSL_ASSIGN_OR_RETURN(peer_, Peer::Start(command));
      return peer_->Hear("ready").status();
    }
    const sandbox::Suite& suite = lab_.suite();
    ABSL_RETURN_IF_ERROR(suite.Launch({"gateway"}));
    os::Command step{{suite.root() + "/benchmarks/step"}};
    if (side_ == "function") step.arguments.emplace_back("function");
    ABSL_RETURN_IF_ERROR(suite.StartReconciler("step", account, step));
    ABSL_RETURN_IF_ERROR(suite.Start({"orchestrator"}));
    return os::Eventually(absl::Minutes(1), [&] {
      return SumMetric(suite.Fetch("orchestrator", "/metrics").value_or(""),
                       {"trimtab_controller_healthy", kGroup}) == 2
                 ? absl::OkStatus()
                 : absl::UnavailableError("the controllers do not run");
    });
  }

  void Stop() const {
    for (const char* name : {"orchestrator", "gateway", "step"})
      lab_.folder().Stop(name);
  }

  std::vector<os::Process> processes() const {
    return peer_ ? std::vector{peer_->process()}
                 : lab_.Find({"gateway", "orchestrator", "step"});
  }

 private:
  Lab& lab_;
  const Settings& settings_;
  const std::string side_;
  std::unique_ptr<Peer> peer_;
};

absl::Status Drive(Lab& lab, const std::string& ns, int count) {
  const api::Kind kind = cluster::MakeKind("bench.trimtab.io/v1", "Database");
  Tally ready(lab.admin(), kind, ns, count,
              {"status", "conditions", "*", "status"}, {"True", "True"});
  ABSL_RETURN_IF_ERROR(ready.AwaitSynced());
  ABSL_RETURN_IF_ERROR(lab.Write(count, [&](int i) {
    return MakeWrite(
        api::Write::VERB_CREATE, kind, ns, "",
        absl::StrCat(
            R"({"apiVersion":"bench.trimtab.io/v1","kind":"Database","metadata":{"name":"db-)",
            i, R"("},"spec":{"writeConnectionSecretToRef":{"name":"db-)", i,
            "-login\"}}}"));
  }));
  return ready.Await();
}

// What a tenant gets.
absl::StatusOr<std::string> EndState(Lab& lab) {
  return lab.plane().Kubectl(
      {"get", "--namespace=bench", "secrets,configmaps,services,statefulsets",
       "--output=jsonpath={range .items[*]}{.metadata.name}{.data}{.spec}"
       "{.metadata.ownerReferences[*].kind}{end}"});
}

absl::Status RunSide(const Settings& settings, const std::string& work,
                     const std::string& side, int count, EndStates& states,
                     Report& report) {
  ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
  ABSL_RETURN_IF_ERROR(Prepare(*lab, settings, side));
  Subject subject(*lab, settings, side);
  ABSL_RETURN_IF_ERROR(subject.Start());
  // The first use of each kind makes the API server build its schema.
  ABSL_RETURN_IF_ERROR(Drive(*lab, "default", 16));

  const std::vector<std::string> resources = {
      "databases", "xdatabases",   "secrets", "configmaps",
      "services",  "statefulsets", "events"};
  for (const std::string phase : {"create", "restart"}) {
    const bool restart = phase == "restart";
    if (restart && side == "floor") break;
    AwaitQuiet(subject.processes());
    if (restart) subject.Stop();
    ABSL_ASSIGN_OR_RETURN(const double writes_before, lab->Writes(resources));
    const double server_before = CpuSeconds(lab->Kubernetes());
    const double own_before = restart ? 0 : CpuSeconds(subject.processes());
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(restart ? subject.Start()
                                 : Drive(*lab, "bench", count));
    const absl::Time ready = os::Monotonic();
    const absl::Time quiet = AwaitQuiet(subject.processes());
    const auto add = [&](const char* figure, double value) {
      report.Add(work, side, phase + ", " + figure, value);
    };
    add("claims/s",
        count / absl::ToDoubleSeconds((restart ? quiet : ready) - start));
    add("own CPU ms/claim",
        (CpuSeconds(subject.processes()) - own_before) * 1000 / count);
    add("API server CPU ms/claim",
        (CpuSeconds(lab->Kubernetes()) - server_before) * 1000 / count);
    ABSL_ASSIGN_OR_RETURN(const double writes, lab->Writes(resources));
    add("writes/claim", (writes - writes_before) / count - (restart ? 0 : 1));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string state, EndState(*lab));
  return states.Check(side, state);
}

}  // namespace

absl::Status Claims(const Settings& settings, Report& report) {
  for (const int count : settings.Sizes(100)) {
    const std::string work = absl::StrCat("claims, ", count, " claims");
    EndStates states;
    ABSL_RETURN_IF_ERROR(
        InTurn(settings, work, {"trimtab", "function", "floor"},
               [&](const std::string& side) {
                 return RunSide(settings, work, side, count, states, report);
               }));
    if (!settings.only.empty()) continue;
    for (const char* side : {"trimtab", "function"})
      report.Ratio(work, "create, claims/s", side, "floor", Bound::kAtLeast,
                   0.8);
    report.Target(work, "restart, writes/claim",
                  report.Median(work, "trimtab", "restart, writes/claim"),
                  Bound::kAtMost, 0);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
