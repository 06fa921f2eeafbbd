// Pods are updated at a steady rate while many watch them.
#include <algorithm>
#include <sstream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/workloads.h"
#include "libs/os/wait.h"

namespace trimtab::bench {
namespace {

constexpr int kPods = 100;
constexpr int kUpdates = 250;
constexpr int kUpdatesPerSecond = 50;
constexpr std::string_view kStamp = R"("bench.trimtab.io/sent":")";

constexpr char kCpu[] = "API server + gateway CPU, ms/update";
constexpr char kDelay[] = "p99 delay, ms";
constexpr char kWatches[] = "upstream watches";

class Trial {
 public:
  Trial(Lab& lab, const Settings& settings, std::string work, int subscribers,
        Report& report)
      : lab_(lab),
        settings_(settings),
        work_(std::move(work)),
        subscribers_(subscribers),
        report_(report) {}

  absl::Status Run(const std::string& side) {
    side_ = side;
    if (side == "trimtab") return Trimtab();
    if (side == "direct") return Direct();
    return Update(lab_.Kubernetes(), absl::OkStatus);
  }

 private:
  // `await` returns when every subscriber has every update.
  absl::Status Update(const std::vector<os::Process>& servers,
                      absl::FunctionRef<absl::Status()> await) {
    ABSL_ASSIGN_OR_RETURN(
        const double watches,
        lab_.ServerMetric({"apiserver_longrunning_requests{",
                           R"(resource="pods",scope="namespace")"}));
    report_.Add(work_, side_, kWatches, watches);
    AwaitQuiet(servers);
    const double before = CpuSeconds(servers);
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(lab_.Write(kUpdates, [&](int i) {
      absl::SleepFor(start + absl::Seconds(i) / kUpdatesPerSecond -
                     os::Monotonic());
      return MakeWrite(api::Write::VERB_MERGE_PATCH, PodKind(), kNamespace,
                       absl::StrCat("pod-", i % kPods),
                       absl::StrCat(R"({"metadata":{"annotations":{)", kStamp,
                                    absl::ToUnixNanos(absl::Now()), "\"}}}"));
    }));
    ABSL_RETURN_IF_ERROR(await());
    report_.Add(work_, side_, kCpu,
                (CpuSeconds(servers) - before) * 1000 / kUpdates);
    return absl::OkStatus();
  }

  void AddDelays(double median_micros, double p99_micros) {
    report_.Add(work_, side_, "median delay, ms", median_micros / 1000);
    report_.Add(work_, side_, kDelay, p99_micros / 1000);
  }

  absl::Status Trimtab() {
    ABSL_RETURN_IF_ERROR(lab_.suite().Start({"gateway"}));
    absl::Mutex mutex;
    std::vector<double> delays;
    const auto note = [&](const api::Event& event) {
      if (event.type() != api::Event::TYPE_MODIFIED) return;
      const int64_t sent = std::stoll(event.object().substr(
          event.object().find(kStamp) + kStamp.size(), 19));
      const double delay =
          absl::ToDoubleMicroseconds(absl::Now() - absl::FromUnixNanos(sent));
      const absl::MutexLock lock(mutex);
      delays.push_back(delay);
    };
    api::WatchRequest request;
    *request.mutable_query()->mutable_kind() = PodKind();
    request.mutable_query()->set_namespace_(kNamespace);
    std::vector<std::unique_ptr<cluster::Cluster>> connections;
    std::vector<std::unique_ptr<Subscriber>> subscribers;
    for (int i = 0; i < subscribers_; ++i) {
      ABSL_ASSIGN_OR_RETURN(connections.emplace_back(), lab_.Gateway());
      ABSL_RETURN_IF_ERROR(subscribers
                               .emplace_back(std::make_unique<Subscriber>(
                                   *connections.back(), request, note))
                               ->AwaitSynced());
    }
    ABSL_RETURN_IF_ERROR(
        Update(lab_.Find({"kube-apiserver", "etcd", "gateway"}), [&] {
          return os::Eventually(absl::Minutes(1), [&] {
            const absl::MutexLock lock(mutex);
            return std::ssize(delays) == kUpdates * subscribers_
                       ? absl::OkStatus()
                       : absl::DataLossError("events are missing");
          });
        }));
    subscribers.clear();
    lab_.folder().Stop("gateway");
    std::ranges::sort(delays);
    AddDelays(delays[delays.size() / 2], delays[delays.size() * 99 / 100]);
    return absl::OkStatus();
  }

  absl::Status Direct() {
    ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                          lab_.KubeconfigOf({kNamespace, "default"}));
    ABSL_ASSIGN_OR_RETURN(
        const auto peer,
        Peer::Start({settings_.peers, "watches", "--kubeconfig=" + kubeconfig,
                     "--namespace=bench",
                     absl::StrCat("--count=", subscribers_)}));
    ABSL_RETURN_IF_ERROR(peer->Hear("ready").status());
    std::string figures;
    ABSL_RETURN_IF_ERROR(Update(lab_.Kubernetes(), [&]() -> absl::Status {
      peer->Say(absl::StrCat(kUpdates * subscribers_));
      ABSL_ASSIGN_OR_RETURN(figures, peer->Hear("done"));
      return absl::OkStatus();
    }));
    double events = 0;
    double median = 0;
    double p99 = 0;
    std::istringstream(figures) >> events >> median >> p99;
    AddDelays(median, p99);
    return events == kUpdates * subscribers_
               ? absl::OkStatus()
               : absl::InternalError("the peer saw " + figures);
  }

  Lab& lab_;
  const Settings& settings_;
  const std::string work_;
  const int subscribers_;
  Report& report_;
  std::string side_;
};

}  // namespace

absl::Status Fanout(const Settings& settings, Report& report) {
  using Bound = Report::Bound;
  ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
  ABSL_RETURN_IF_ERROR(InstallWorkloadKinds(*lab));
  ABSL_RETURN_IF_ERROR(CreateWorkloads(*lab, PodKind(), settings.shape, kPods));
  std::vector<int> counts = settings.Sizes(10);
  if (settings.small) counts.insert(counts.begin(), 1);
  for (const int subscribers : counts) {
    const std::string work =
        absl::StrCat("fanout, ", subscribers, " subscribers");
    Trial trial(*lab, settings, work, subscribers, report);
    ABSL_RETURN_IF_ERROR(
        InTurn(settings, work, {"trimtab", "direct", "no watch"},
               [&](const std::string& side) { return trial.Run(side); }));
    if (!settings.only.empty()) continue;
    report.Target(work, kWatches, report.Median(work, "trimtab", kWatches),
                  Bound::kAtMost, 1);
    if (subscribers != 100) continue;
    report.Ratio(work, kCpu, "trimtab", "direct", Bound::kAtMost, 1.0 / 3);
    // The updates themselves cost the API server the same on every side.
    const auto added = [&](const char* side) {
      return report.Median(work, side, kCpu) -
             report.Median(work, "no watch", kCpu);
    };
    report.Target(work, "the same, less the CPU with no watch",
                  added("trimtab") / added("direct"), Bound::kAtMost, 1.0 / 3);
    report.Ratio(work, kDelay, "trimtab", "direct", Bound::kAtMost, 1);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
