// Objects are propagated to three members, edited, swept after a restart, and
// edited again while one member hangs.
#include <csignal>
#include <deque>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/lab.h"
#include "libs/os/wait.h"
#include "libs/sandbox/members.h"

namespace trimtab::bench {
namespace {

using Bound = Report::Bound;

constexpr int kMembers = 3;

// The object in each Propagation. In `manifest`, $0 is its name and $1 its
// version.
struct Shape {
  api::Kind kind;
  std::string plural;
  std::string manifest;
  json::Pointer version;
};

Shape ShapeNamed(const std::string& name) {
  if (name == "web") {
    return {
        cluster::MakeKind("v1", "ConfigMap"),
        "configmaps",
        absl::StrCat(
            R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"$0"},"data":{"version":"$1","settings":")",
            std::string(1000, 'x'), "\"}}"),
        {"data", "version"}};
  }
  return {
      cluster::MakeKind("apps/v1", "Deployment"),
      "deployments",
      R"({"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"$0"},"spec":{"replicas":2,
              "selector":{"matchLabels":{"job":"$0"}},"template":{"metadata":{"labels":{"job":"$0","version":"$1"}},
              "spec":{"containers":[{"name":"worker","image":"worker:$1","env":[{"name":"QUEUE","value":"$0"}],
              "resources":{"requests":{"cpu":"100m","memory":"64Mi"}}}]}}}})",
      {"spec", "template", "metadata", "labels", "version"}};
}

api::Kind Propagation() {
  return cluster::MakeKind("trimtab.io/v1alpha1", "Propagation");
}

// A hub and its members, with one side at work.
class Fleet {
 public:
  explicit Fleet(const Settings& settings)
      : peers_(settings.peers), shape_(ShapeNamed(settings.shape)) {}

  absl::Status Start(bool floor) {
    ABSL_ASSIGN_OR_RETURN(lab_, Lab::Start());
    ABSL_RETURN_IF_ERROR(Prepare(lab_->plane()));
    std::vector<std::string> command = {
        peers_, "federation-floor",
        absl::StrCat(
            "--collection=", shape_.plural == "configmaps" ? "/api/" : "/apis/",
            shape_.kind.api_version(), "/namespaces/%s/", shape_.plural)};
    for (int i = 1; i <= kMembers; ++i) {
      ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                            AddMember(sandbox::MemberName(i)));
      command.push_back("--member=" + kubeconfig);
    }
    if (!floor) return StartServices();
    ABSL_RETURN_IF_ERROR(lab_->Warm("/apis/trimtab.io/v1alpha1/propagations"));
    ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                          lab_->KubeconfigOf({"bench", "default"}));
    command.push_back("--kubeconfig=" + kubeconfig);
    ABSL_ASSIGN_OR_RETURN(floor_, Peer::Start(command));
    return floor_->Hear("ready").status();
  }

  absl::Status StartServices() {
    ABSL_RETURN_IF_ERROR(lab_->suite().Start({"gateway"}));
    ABSL_RETURN_IF_ERROR(lab_->suite().Start({"federation"}));
    return lab_->plane()
        .Kubectl({"wait", "--for=condition=Ready", "memberclusters", "--all"})
        .status();
  }

  void StopServices() const {
    for (const char* name : {"federation", "gateway"})
      lab_->folder().Stop(name);
  }

  // Returns when the hub's status has every member at that version.
  absl::Status Drive(const std::string& ns, int count, int version) {
    Tally applied(lab_->admin(), Propagation(), ns, count,
                  {"status", "members", "*", "appliedRevision"},
                  std::vector(kMembers, absl::StrCat(version)));
    ABSL_RETURN_IF_ERROR(applied.AwaitSynced());
    ABSL_RETURN_IF_ERROR(Write(ns, count, version));
    return applied.Await();
  }

  // The seconds until all members but the last have that version. With `hang`,
  // the last stops answering at that moment, so the hub has no warning.
  absl::StatusOr<double> TimeTheOthers(int count, int version, bool hang) {
    std::deque<Tally> tallies;
    for (int i = 0; i + 1 < kMembers; ++i) {
      ABSL_RETURN_IF_ERROR(tallies
                               .emplace_back(admins_[i], shape_.kind, "bench",
                                             count, shape_.version,
                                             std::vector{absl::StrCat(version)})
                               .AwaitSynced());
    }
    AwaitQuiet(Own());
    const os::Process last = members_.back()->folder().Find("kube-apiserver");
    if (hang) kill(last.id, SIGSTOP);
    const absl::Cleanup resume = [&] { kill(last.id, SIGCONT); };
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(Write("bench", count, version));
    for (Tally& tally : tallies) ABSL_RETURN_IF_ERROR(tally.Await());
    return absl::ToDoubleSeconds(os::Monotonic() - start);
  }

  std::vector<os::Process> Own() const {
    return floor_ ? std::vector{floor_->process()}
                  : lab_->Find({"federation", "gateway"});
  }

  double Passes() const {
    return SumMetric(
        lab_->suite().Fetch("federation", "/metrics").value_or(""),
        {"trimtab_controller_passes_total{", "suite.propagations"});
  }

  std::vector<os::Process> Kubernetes() const {
    std::vector<os::Process> all = lab_->Kubernetes();
    for (const auto& member : members_)
      all.insert(all.end(), {member->folder().Find("kube-apiserver"),
                             member->folder().Find("etcd")});
    return all;
  }

  absl::StatusOr<double> Writes() const {
    ABSL_ASSIGN_OR_RETURN(
        double sum,
        lab_->Writes({"propagations", "propagatedversions", "events"}));
    for (const auto& member : members_) {
      ABSL_ASSIGN_OR_RETURN(const double more,
                            WritesTo(*member, {shape_.plural}));
      sum += more;
    }
    return sum;
  }

  // Every copy without its metadata, and the clusters in every record.
  absl::StatusOr<std::string> EndState() {
    std::string state;
    api::ListRequest request;
    request.mutable_query()->set_namespace_("bench");
    *request.mutable_query()->mutable_kind() = shape_.kind;
    for (cluster::DirectCluster& admin : admins_) {
      ABSL_RETURN_IF_ERROR(cluster::ListAll(
          admin, request, {}, [&](const std::string& text) -> absl::Status {
            ABSL_ASSIGN_OR_RETURN(json::Value copy, json::Parse(text));
            const json::Value name = json::At(copy, {"metadata", "name"});
            json::Ensure(copy, {"metadata"}) = name;
            if (name != "kube-root-ca.crt")
              absl::StrAppend(&state, json::SerializeSorted(copy), "\n");
            return absl::OkStatus();
          }));
    }
    *request.mutable_query()->mutable_kind() =
        cluster::MakeKind("trimtab.io/v1alpha1", "PropagatedVersion");
    ABSL_RETURN_IF_ERROR(cluster::ListAll(
        lab_->admin(), request, {}, [&](const std::string& text) {
          for (const std::string& name : json::ScalarsAt(
                   text, {"status", "clusterVersions", "*", "clusterName"}))
            state += name;
          return absl::OkStatus();
        }));
    return state;
  }

 private:
  static absl::Status Prepare(const sandbox::ControlPlane& plane) {
    return plane.Apply(R"(
{apiVersion: v1, kind: Namespace, metadata: {name: bench}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: bench}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bench}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: bench, name: default}]
)");
  }

  // Returns a kubeconfig for the floor.
  absl::StatusOr<std::string> AddMember(const std::string& name) {
    ABSL_ASSIGN_OR_RETURN(members_.emplace_back(),
                          sandbox::StartMember(lab_->plane(), name));
    sandbox::ControlPlane& member = *members_.back();
    admins_.emplace_back(member.client(), cluster::DirectCluster::Options());
    ABSL_RETURN_IF_ERROR(Prepare(member));
    ABSL_RETURN_IF_ERROR(
        os::Output(
            {{lab_->suite().root() + "/cli/trimtab", "cluster", "join", name,
              "--no-wait", "--kubeconfig=" + lab_->plane().kubeconfig(),
              "--grant=bench/default", "--grant=default/default",
              "--role=cluster-admin"}})
            .status());
    // Only joining needs it.
    member.folder().Stop("kube-controller-manager", absl::ZeroDuration());
    ABSL_ASSIGN_OR_RETURN(const std::string token,
                          member.Token({"bench", "default"}, ""));
    std::string path = member.folder().Path("peer.kubeconfig");
    ABSL_RETURN_IF_ERROR(member.WriteKubeconfig(
        path, member.address(),
        json::Serialize(json::Object{{"token", token}})));
    return path;
  }

  absl::Status Write(const std::string& ns, int count, int version) {
    return lab_->Write(count, [&](int i) {
      const std::string name = absl::StrCat("object-", i);
      return MakeWrite(
          version == 1 ? api::Write::VERB_CREATE : api::Write::VERB_MERGE_PATCH,
          Propagation(), ns, name,
          absl::StrCat(
              R"({"apiVersion":"trimtab.io/v1alpha1","kind":"Propagation","metadata":{"name":")",
              name,
              R"("},"spec":{"serviceAccountName":"default","placement":{"clusterSelector":{}},"resources":[)",
              absl::Substitute(shape_.manifest, name, version), "]}}"));
    });
  }

  const std::string peers_;
  const Shape shape_;
  std::unique_ptr<Lab> lab_;
  std::vector<std::unique_ptr<sandbox::ControlPlane>> members_;
  std::deque<cluster::DirectCluster> admins_;
  std::unique_ptr<Peer> floor_;
};

absl::Status RunSide(const Settings& settings, const std::string& work,
                     const std::string& side, int count, EndStates& states,
                     Report& report) {
  const bool floor = side == "floor";
  Fleet fleet(settings);
  ABSL_RETURN_IF_ERROR(fleet.Start(floor));
  // The first use of each kind makes the API server build its schema.
  for (const int version : {1, 2})
    ABSL_RETURN_IF_ERROR(fleet.Drive("default", 16, version));

  int version = 0;
  for (const std::string phase : {"create", "edit", "restart"}) {
    const bool restart = phase == "restart";
    if (restart && floor) break;
    if (restart) fleet.StopServices();
    ABSL_ASSIGN_OR_RETURN(const double writes_before, fleet.Writes());
    const double passes_before = fleet.Passes();
    if (!restart) AwaitQuiet(fleet.Own());
    const double server_before = CpuSeconds(fleet.Kubernetes());
    const double own_before = restart ? 0 : CpuSeconds(fleet.Own());
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(restart ? fleet.StartServices()
                                 : fleet.Drive("bench", count, ++version));
    const absl::Time done = os::Monotonic();
    const absl::Time quiet = AwaitQuiet(fleet.Own());
    const auto add = [&](const char* figure, double value) {
      report.Add(work, side, phase + ", " + figure, value);
    };
    add("objects/s",
        count / absl::ToDoubleSeconds((restart ? quiet : done) - start));
    add("own CPU ms/object",
        (CpuSeconds(fleet.Own()) - own_before) * 1000 / count);
    add("API server CPU ms/object",
        (CpuSeconds(fleet.Kubernetes()) - server_before) * 1000 / count);
    if (!floor) add("passes/object", (fleet.Passes() - passes_before) / count);
    ABSL_ASSIGN_OR_RETURN(const double writes, fleet.Writes());
    add("writes/object", (writes - writes_before) / count - (restart ? 0 : 1));
  }
  ABSL_ASSIGN_OR_RETURN(const std::string state, fleet.EndState());
  ABSL_RETURN_IF_ERROR(states.Check(side, state));
  if (floor) return absl::OkStatus();
  report.Add(work, side, "memory, MiB",
             Memory(fleet.Own(), "VmRSS") / (1 << 20));
  for (const bool hang : {false, true}) {
    ABSL_ASSIGN_OR_RETURN(const double seconds,
                          fleet.TimeTheOthers(count, ++version, hang));
    report.Add(work, hang ? "one dead" : "all alive",
               "edit, objects/s at two members", count / seconds);
  }
  return absl::OkStatus();
}

void Judge(const std::string& work, Report& report) {
  const auto writes = [&](const std::string& phase, int limit) {
    const std::string figure = phase + ", writes/object";
    report.Target(work, figure, report.Median(work, "trimtab", figure),
                  Bound::kAtMost, limit);
  };
  // A new object is a change and, before it, a finalizer.
  writes("create", kMembers + 3);
  writes("edit", kMembers + 2);
  writes("restart", 0);
  for (const std::string phase : {"create", "edit"})
    report.Ratio(work, phase + ", objects/s", "trimtab", "floor",
                 Bound::kAtLeast, 0.8);
  report.Ratio(work, "edit, objects/s at two members", "one dead", "all alive",
               Bound::kAtLeast, 0.9);
}

}  // namespace

absl::Status Federation(const Settings& settings, Report& report) {
  for (const int count : settings.Sizes(100)) {
    const std::string work = absl::StrCat("federation, ", count, " objects");
    EndStates states;
    ABSL_RETURN_IF_ERROR(InTurn(
        settings, work, {"trimtab", "floor"}, [&](const std::string& side) {
          return RunSide(settings, work, side, count, states, report);
        }));
    if (settings.only.empty()) Judge(work, report);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
