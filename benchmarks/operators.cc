// Twenty operators that each look at every pod.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/census.h"
#include "benchmarks/workloads.h"

namespace trimtab::bench {
namespace {

constexpr int kOperators = 20;
constexpr char kMemory[] = "resident MiB";

struct Outcome {
  double bytes = 0;
  double reconciler_bytes = 0;
  double cpu = 0;
  std::string counts;
};

std::string NameOf(int index) { return absl::StrCat("operator-", index); }

absl::StatusOr<Outcome> RunTrimtab(Lab& lab) {
  ABSL_RETURN_IF_ERROR(lab.suite().Start({"gateway"}));
  std::vector<std::string> names;
  for (int i = 0; i < kOperators; ++i) {
    ABSL_RETURN_IF_ERROR(
        StartCensusController(lab, names.emplace_back(NameOf(i)), PodKind()));
  }
  ABSL_RETURN_IF_ERROR(lab.suite().Start({"orchestrator"}));
  Outcome outcome;
  ABSL_ASSIGN_OR_RETURN(outcome.counts, AwaitCensuses(lab));
  const std::vector<os::Process> suite = lab.Find({"gateway", "orchestrator"});
  AwaitSettledMemory(suite);
  outcome.bytes = Memory(suite, "VmRSS");
  outcome.reconciler_bytes = Memory(lab.Find(names), "VmRSS");
  outcome.cpu = CpuSeconds(suite) + CpuSeconds(lab.Find(names));
  for (const char* service : {"orchestrator", "gateway"})
    lab.folder().Stop(service);
  for (const std::string& name : names) lab.folder().Stop(name);
  return outcome;
}

absl::StatusOr<Outcome> RunPeers(Lab& lab, const Settings& settings) {
  ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                        lab.KubeconfigOf({kNamespace, "default"}));
  std::vector<std::unique_ptr<Peer>> peers;
  for (int i = 0; i < kOperators; ++i) {
    ABSL_ASSIGN_OR_RETURN(
        peers.emplace_back(),
        Peer::Start({settings.peers, "operator", "--kubeconfig=" + kubeconfig,
                     "--name=" + NameOf(i)}));
    ABSL_RETURN_IF_ERROR(peers.back()->Hear("ready").status());
  }
  Outcome outcome;
  ABSL_ASSIGN_OR_RETURN(outcome.counts, AwaitCensuses(lab));
  for (const auto& peer : peers) {
    outcome.cpu += CpuSeconds({peer->process()});
    peer->Say("");
    ABSL_RETURN_IF_ERROR(peer->Hear("settled").status());
    outcome.bytes += Memory({peer->process()}, "VmRSS");
  }
  return outcome;
}

}  // namespace

absl::Status Operators(const Settings& settings, Report& report) {
  for (const int count : settings.Sizes(1000)) {
    const std::string work = absl::StrCat("operators, 20 on ", count, " pods");
    ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
    ABSL_RETURN_IF_ERROR(InstallWorkloadKinds(*lab));
    ABSL_RETURN_IF_ERROR(
        CreateWorkloads(*lab, PodKind(), settings.shape, count));
    EndStates states;
    ABSL_RETURN_IF_ERROR(InTurn(
        settings, work, {"trimtab", "peer"},
        [&](const std::string& side) -> absl::Status {
          for (int i = 0; i < kOperators; ++i)
            ABSL_RETURN_IF_ERROR(
                CreateCensus(*lab, NameOf(i), absl::StrCat("app=app-", i)));
          const double server = CpuSeconds(lab->Kubernetes());
          ABSL_ASSIGN_OR_RETURN(
              const Outcome outcome,
              side == "peer" ? RunPeers(*lab, settings) : RunTrimtab(*lab));
          report.Add(work, side, kMemory, outcome.bytes / (1 << 20));
          report.Add(work, side, "resident MiB with 20 reconcilers",
                     (outcome.bytes + outcome.reconciler_bytes) / (1 << 20));
          report.Add(work, side, "own CPU s to start", outcome.cpu);
          report.Add(work, side, "API server CPU s",
                     CpuSeconds(lab->Kubernetes()) - server);
          ABSL_RETURN_IF_ERROR(ClearCensuses(*lab));
          return states.Check(side, outcome.counts);
        }));
    if (settings.only.empty() && count == 10'000)
      report.Ratio(work, kMemory, "trimtab", "peer", Report::Bound::kAtMost,
                   0.1);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
