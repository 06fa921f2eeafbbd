// Websites are created, edited and swept after a restart, while an operator
// runs.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/lab.h"
#include "libs/json/fields.h"
#include "libs/os/wait.h"
#include "libs/sandbox/example.h"

namespace trimtab::bench {
namespace {

using Bound = Report::Bound;

constexpr int kWorkers = 16;

api::Kind Website() {
  return cluster::MakeKind("example.trimtab.io/v1", "Website");
}

// One side's Website operator.
class Operator {
 public:
  Operator(Lab& lab, std::string side, std::string peers)
      : lab_(lab), side_(std::move(side)), peers_(std::move(peers)) {}

  // Returns once it works.
  absl::Status Start() {
    if (!is_trimtab()) {
      ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                            lab_.KubeconfigOf({"operators", "websites"}));
      std::vector<std::string> command = {
          peers_, side_ == "floor" ? "reconcile-floor" : "reconcile",
          "--kubeconfig=" + kubeconfig, absl::StrCat("--workers=", kWorkers)};
      if (side_ != "floor") command.push_back("--style=" + side_);
      ABSL_ASSIGN_OR_RETURN(peer_, Peer::Start(command));
      return peer_->Hear("ready").status();
    }
    const sandbox::Suite& suite = lab_.suite();
    ABSL_RETURN_IF_ERROR(suite.Launch({"gateway"}));
    ABSL_RETURN_IF_ERROR(sandbox::StartWebsiteReconciler(
        suite,
        side_ == "python" ? "" : suite.root() + "/benchmarks/reconciler"));
    return suite.Start({"orchestrator"});
  }

  void Stop() {
    peer_.reset();
    for (const char* name : {"orchestrator", "gateway", "websites"})
      lab_.folder().Stop(name);
  }

  std::vector<os::Process> processes() const {
    return peer_ ? std::vector{peer_->process()}
                 : lab_.Find({"gateway", "orchestrator", "websites"});
  }

 private:
  bool is_trimtab() const { return side_ == "trimtab" || side_ == "python"; }

  Lab& lab_;
  const std::string side_;
  const std::string peers_;
  std::unique_ptr<Peer> peer_;
};

// Brings the Websites of `ns` to `generation`, and returns when all are ready.
absl::Status Drive(Lab& lab, const std::string& ns, int count, int generation) {
  return lab.Drive(Website(), ns, count, generation, [&](int i) {
    const std::string name = absl::StrCat("site-", i);
    return MakeWrite(
        generation == 1 ? api::Write::VERB_CREATE
                        : api::Write::VERB_MERGE_PATCH,
        Website(), ns, name,
        absl::StrCat(
            R"({"apiVersion":"example.trimtab.io/v1","kind":"Website","metadata":{"name":")",
            name, R"("},"spec":{"content":"<h1>Site )", i, ", version ",
            generation, "</h1>\"}}"));
  });
}

// All that the operator decides, without what differs from run to run.
absl::StatusOr<std::string> EndState(Lab& lab) {
  std::string state;
  for (const api::Kind& kind : {Website(), cluster::MakeKind("v1", "ConfigMap"),
                                cluster::MakeKind("v1", "Service"),
                                cluster::MakeKind("apps/v1", "Deployment")}) {
    api::ListRequest request;
    *request.mutable_query()->mutable_kind() = kind;
    request.mutable_query()->set_namespace_("bench");
    ABSL_RETURN_IF_ERROR(cluster::ListAll(
        lab.admin(), request, {}, [&](const std::string& text) -> absl::Status {
          ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(text));
          for (const json::Pointer& field :
               {json::Pointer{"metadata", "name"},
                {"metadata", "ownerReferences", "*", "name"},
                {"status", "conditions", "*", "status"}}) {
            for (const std::string& value : json::ScalarsAt(text, field))
              absl::StrAppend(&state, value, " ");
          }
          json::Erase(object, {"metadata"});
          json::Erase(object, {"status", "conditions"});
          json::Erase(object, {"spec", "clusterIP"});
          json::Erase(object, {"spec", "clusterIPs"});
          absl::StrAppend(&state, json::SerializeSorted(object), "\n");
          return absl::OkStatus();
        }));
  }
  return state;
}

absl::Status Prepare(Lab& lab) {
  ABSL_RETURN_IF_ERROR(sandbox::InstallWebsiteKind(lab.suite()));
  ABSL_ASSIGN_OR_RETURN(json::Value controller,
                        sandbox::WebsiteController(lab.suite()));
  json::Ensure(controller, {"spec", "workers"}) = kWorkers;
  ABSL_RETURN_IF_ERROR(lab.Warm("/apis/example.trimtab.io/v1/websites"));
  // The peers also use PUT.
  return lab.plane().Apply(
      absl::StrCat("---\n", json::Serialize(controller), R"(
---
{apiVersion: v1, kind: Namespace, metadata: {name: bench}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: update}
rules: [{apiGroups: ['*'], resources: ['*'], verbs: [update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: update}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: update}
subjects: [{kind: ServiceAccount, namespace: operators, name: websites}]
)"));
}

absl::Status RunSide(const Settings& settings, const std::string& work,
                     const std::string& side, int count, EndStates& states,
                     Report& report) {
  ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
  ABSL_RETURN_IF_ERROR(Prepare(*lab));
  Operator subject(*lab, side, settings.peers);
  ABSL_RETURN_IF_ERROR(subject.Start());
  // The first use of each kind makes the API server build its schema.
  for (const int generation : {1, 2})
    ABSL_RETURN_IF_ERROR(Drive(*lab, "default", 16, generation));

  const std::vector<std::string> resources = {
      "websites", "configmaps", "deployments", "services", "events"};
  int generation = 0;
  for (const std::string phase : {"create", "edit", "restart"}) {
    const bool restart = phase == "restart";
    AwaitQuiet(subject.processes());
    if (restart) subject.Stop();
    ABSL_ASSIGN_OR_RETURN(const double writes_before, lab->Writes(resources));
    const double server_before = CpuSeconds(lab->Kubernetes());
    const double own_before = restart ? 0 : CpuSeconds(subject.processes());
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(restart ? subject.Start()
                                 : Drive(*lab, "bench", count, ++generation));
    const absl::Time ready = os::Monotonic();
    // Passes that come after the last parent is ready are work too.
    const absl::Time quiet = AwaitQuiet(subject.processes());
    const double own = CpuSeconds(subject.processes()) - own_before;
    const double server = CpuSeconds(lab->Kubernetes()) - server_before;
    ABSL_ASSIGN_OR_RETURN(const double writes, lab->Writes(resources));
    const auto add = [&](const char* figure, double value) {
      report.Add(work, side, phase + ", " + figure, value);
    };
    add("parents/s",
        count / absl::ToDoubleSeconds((restart ? quiet : ready) - start));
    add("own CPU ms/parent", own * 1000 / count);
    add("API server CPU ms/parent", server * 1000 / count);
    add("writes/parent", (writes - writes_before) / count - (restart ? 0 : 1));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string state, EndState(*lab));
  return states.Check(side, state);
}

void Judge(const std::string& work, Report& report) {
  report.Target(work, "create, writes/parent",
                report.Median(work, "trimtab", "create, writes/parent"),
                Bound::kAtMost, 4);
  report.Target(work, "restart, writes/parent",
                report.Median(work, "trimtab", "restart, writes/parent"),
                Bound::kAtMost, 0);
  for (const std::string phase : {"create", "edit", "restart"}) {
    const std::string rate = phase + ", parents/s";
    const std::string cpu = phase + ", own CPU ms/parent";
    // After a restart, the floor looks at no child.
    if (phase != "restart")
      report.Ratio(work, rate, "trimtab", "floor", Bound::kAtLeast, 0.9);
    report.Ratio(work, rate, "trimtab", "usual", Bound::kAtLeast, 2);
    report.Ratio(work, cpu, "trimtab", "usual", Bound::kAtMost, 0.5);
    report.Ratio(work, rate, "trimtab", "compare", Bound::kAtLeast, 1);
    report.Ratio(work, cpu, "trimtab", "compare", Bound::kAtMost, 1);
  }
}

}  // namespace

absl::Status Reconcile(const Settings& settings, Report& report) {
  for (const int count : settings.Sizes(200)) {
    const std::string work = absl::StrCat("reconcile, ", count, " parents");
    EndStates states;
    std::vector<std::string> sides = {"trimtab", "usual", "compare", "floor"};
    if (count == 200) sides.emplace_back("python");
    ABSL_RETURN_IF_ERROR(
        InTurn(settings, work, sides, [&](const std::string& side) {
          return RunSide(settings, work, side, count, states, report);
        }));
    if (settings.only.empty()) Judge(work, report);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
