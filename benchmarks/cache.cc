// A cache of whole objects is filled from nothing.
#include <fstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/census.h"
#include "benchmarks/workloads.h"
#include "libs/os/wait.h"

namespace trimtab::bench {
namespace {

using Bound = Report::Bound;

constexpr char kMemory[] = "memory, bytes/object";
constexpr char kCpu[] = "own CPU to sync, us/object";
constexpr char kTime[] = "time to sync, us/object";
constexpr char kRelist[] = "peak memory in a relist / steady";
// Without the pages of the programs' own code, which are touched for the first
// time.
constexpr char kHeap[] = "RssAnon";

class Trial {
 public:
  Trial(Lab& lab, const Settings& settings, std::string work, api::Kind kind,
        int count, Report& report)
      : lab_(lab),
        settings_(settings),
        work_(std::move(work)),
        kind_(std::move(kind)),
        count_(count),
        report_(report) {}

  absl::Status Run(const std::string& side) {
    side_ = side;
    ABSL_ASSIGN_OR_RETURN(const double held, side == "gateway"  ? Gateway()
                                             : side == "engine" ? Engine()
                                                                : Other());
    for (const char* process : {"orchestrator", "gateway", "census"})
      lab_.folder().Stop(process);
    if (held == count_) return absl::OkStatus();
    return absl::InternalError(
        absl::StrCat(side, " holds ", held, " of ", count_, " objects"));
  }

 private:
  void Begin(std::vector<os::Process> processes) {
    processes_ = std::move(processes);
    AwaitSettledMemory(processes_);
    memory_ = Memory(processes_, kHeap);
    cpu_ = CpuSeconds(processes_);
    server_cpu_ = CpuSeconds(lab_.Kubernetes());
    start_ = os::Monotonic();
  }

  void Synced() {
    Add(kTime, absl::ToDoubleMicroseconds(os::Monotonic() - start_));
    Add(kCpu, (CpuSeconds(processes_) - cpu_) * 1e6);
    Add("API server CPU, us/object",
        (CpuSeconds(lab_.Kubernetes()) - server_cpu_) * 1e6);
  }

  void Add(const char* figure, double total) {
    report_.Add(work_, side_, figure, total / count_);
  }

  absl::Status AwaitGatewayMetric(const std::string& name, double value) {
    return os::Eventually(absl::Minutes(5), [&] {
      return GatewayMetric(name) == value
                 ? absl::OkStatus()
                 : absl::UnavailableError(name + " has another value");
    });
  }

  double GatewayMetric(const std::string& name) {
    return SumMetric(lab_.suite().Fetch("gateway", "/metrics").value_or(""),
                     {"trimtab_gateway_" + name, "\"" + kind_.kind() + "\""});
  }

  // The peer sends its objects nowhere either. So the subscriber that starts
  // the cache leaves at once, and one that wants none of its objects keeps it
  // running.
  absl::StatusOr<double> Gateway() {
    ABSL_RETURN_IF_ERROR(lab_.suite().Start({"gateway"}));
    ABSL_ASSIGN_OR_RETURN(const auto gateway, lab_.Gateway());
    api::WatchRequest request;
    *request.mutable_query()->mutable_kind() =
        cluster::MakeKind("v1", "Namespace");
    ABSL_RETURN_IF_ERROR(Subscriber(*gateway, request).AwaitSynced());

    Begin(lab_.Find({"gateway"}));
    *request.mutable_query()->mutable_kind() = kind_;
    auto starter = std::make_unique<Subscriber>(*gateway, request);
    ABSL_RETURN_IF_ERROR(AwaitGatewayMetric("subscribers", 1));
    request.mutable_query()->set_label_selector("app=none");
    Subscriber keeper(*gateway, request);
    ABSL_RETURN_IF_ERROR(AwaitGatewayMetric("subscribers", 2));
    starter.reset();
    ABSL_RETURN_IF_ERROR(keeper.AwaitSynced());
    Synced();
    AwaitSettledMemory(processes_);
    const double steady = Memory(processes_, kHeap) - memory_;
    Add(kMemory, steady);

    // A token from the future makes it list again; "5" resets the peak.
    std::ofstream(absl::StrCat("/proc/", processes_[0].id, "/clear_refs"))
        << "5";
    const double before = Memory(processes_, "VmRSS");
    request.mutable_query()->clear_label_selector();
    request.set_resume_token("1.999999999999.");
    starter = std::make_unique<Subscriber>(*gateway, request);
    ABSL_RETURN_IF_ERROR(AwaitGatewayMetric("lists_total", 2));
    starter.reset();
    AwaitQuiet({processes_[0], lab_.Kubernetes()[0]});
    report_.Add(work_, side_, kRelist,
                (steady + Memory(processes_, "VmHWM") - before) / steady);
    return GatewayMetric("cached_objects");
  }

  absl::StatusOr<double> Engine() {
    ABSL_RETURN_IF_ERROR(lab_.suite().Start({"gateway"}));
    ABSL_RETURN_IF_ERROR(lab_.suite().Start({"orchestrator"}));
    ABSL_RETURN_IF_ERROR(CreateCensus(lab_, "census", "app=none"));
    Begin(lab_.Find({"gateway", "orchestrator"}));
    ABSL_RETURN_IF_ERROR(StartCensusController(lab_, "census", kind_));
    ABSL_RETURN_IF_ERROR(AwaitCensuses(lab_).status());
    Synced();
    AwaitSettledMemory(processes_);
    Add(kMemory, Memory(processes_, kHeap) - memory_);
    const double held = GatewayMetric("cached_objects");
    ABSL_RETURN_IF_ERROR(ClearCensuses(lab_));
    return held;
  }

  absl::StatusOr<double> Other() {
    const bool pods = kind_.kind() == "Pod";
    ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                          lab_.KubeconfigOf({kNamespace, "default"}));
    std::vector<std::string> command = {settings_.peers, "cache",
                                        pods ? "--kind=pods" : "--kind=custom"};
    if (side_ == "download") {
      command = {settings_.peers, "download",
                 pods ? "--path=/api/v1/pods"
                      : "--path=/apis/bench.trimtab.io/v1/workloads"};
    }
    command.push_back("--kubeconfig=" + kubeconfig);
    ABSL_ASSIGN_OR_RETURN(const auto peer, Peer::Start(command));
    ABSL_RETURN_IF_ERROR(peer->Hear("idle").status());
    Begin({peer->process()});
    peer->Say("");
    ABSL_ASSIGN_OR_RETURN(const std::string answer, peer->Hear("synced"));
    Synced();
    const double number = std::stod(answer);
    if (side_ == "download") {
      Add("JSON, bytes/object", number);
      return count_;
    }
    peer->Say("");
    ABSL_RETURN_IF_ERROR(peer->Hear("settled").status());
    Add(kMemory, Memory(processes_, kHeap) - memory_);
    return number;
  }

  Lab& lab_;
  const Settings& settings_;
  const std::string work_;
  const api::Kind kind_;
  const int count_;
  Report& report_;
  std::string side_;
  std::vector<os::Process> processes_;
  double memory_ = 0;
  double cpu_ = 0;
  double server_cpu_ = 0;
  absl::Time start_;
};

}  // namespace

absl::Status Cache(const Settings& settings, Report& report) {
  for (const int count : settings.Sizes(5000)) {
    for (const api::Kind& kind : {PodKind(), WorkloadKind()}) {
      const bool pods = kind.kind() == "Pod";
      const std::string work =
          absl::StrCat("cache, ", count, pods ? " pods" : " custom resources");
      ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
      ABSL_RETURN_IF_ERROR(InstallWorkloadKinds(*lab));
      ABSL_RETURN_IF_ERROR(CreateWorkloads(*lab, kind, settings.shape, count));
      Trial trial(*lab, settings, work, kind, count, report);
      ABSL_RETURN_IF_ERROR(
          InTurn(settings, work, {"gateway", "engine", "peer", "download"},
                 [&](const std::string& side) { return trial.Run(side); }));
      if (!settings.only.empty()) continue;
      report.Ratio(work, kMemory, "gateway", "peer", Bound::kAtMost, 1.0 / 8);
      report.Ratio(work, kMemory, "engine", "peer", Bound::kAtMost, 1.0 / 4);
      report.Target(work, kRelist, report.Median(work, "gateway", kRelist),
                    Bound::kAtMost, 2);
      report.Ratio(work, kCpu, "gateway", "peer", Bound::kAtMost,
                   pods ? 0.5 : 0.2);
      report.Ratio(work, kTime, "gateway", "download", Bound::kAtMost, 1.3);
    }
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
