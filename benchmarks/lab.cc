#include "benchmarks/lab.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "libs/cluster/remote.h"
#include "libs/os/wait.h"

namespace trimtab::bench {

double SumMetric(std::string_view metrics,
                 const std::vector<std::string>& parts) {
  double sum = 0;
  for (const std::string_view line : absl::StrSplit(metrics, '\n')) {
    double value = 0;
    if (std::ranges::all_of(parts,
                            [&](const std::string& part) {
                              return absl::StrContains(line, part);
                            }) &&
        absl::SimpleAtod(line.substr(line.rfind(' ') + 1), &value)) {
      sum += value;
    }
  }
  return sum;
}

void Progress(std::string_view what) { std::cerr << what << "\n"; }

absl::StatusOr<std::unique_ptr<Lab>> Lab::Start(sandbox::Suite::Tls tls) {
  ABSL_ASSIGN_OR_RETURN(const std::string root, sandbox::FindRoot());
  // In memory, so that no disk is measured.
  ABSL_ASSIGN_OR_RETURN(
      const auto folder,
      sandbox::Folder::Open(absl::StrCat("/dev/shm/trimtab-bench-", getpid()),
                            false));
  std::unique_ptr<Lab> lab(new Lab(folder));
  ABSL_ASSIGN_OR_RETURN(lab->plane_, sandbox::ControlPlane::Start(folder, {}));
  ABSL_ASSIGN_OR_RETURN(lab->suite_,
                        sandbox::Suite::Install(*lab->plane_, root, tls));
  // The peers have no client throttle either.
  ABSL_RETURN_IF_ERROR(
      lab->plane_
          ->Kubectl({"create", "clusterrolebinding", "unthrottled",
                     "--clusterrole=trimtab-high-write-rate",
                     "--group=system:serviceaccounts"})
          .status());
  lab->admin_.emplace(lab->plane_->client(), cluster::DirectCluster::Options());
  return lab;
}

Lab::~Lab() { folder_.Destroy().IgnoreError(); }

std::vector<os::Process> Lab::Find(
    const std::vector<std::string>& names) const {
  std::vector<os::Process> processes;
  processes.reserve(names.size());
  for (const std::string& name : names) processes.push_back(folder_.Find(name));
  return processes;
}

absl::Status Lab::Write(int count, const std::function<api::Write(int)>& make) {
  std::atomic<int> next = 0;
  std::vector<absl::Status> results(16);
  {
    std::vector<std::jthread> writers;
    writers.reserve(results.size());
    for (absl::Status& result : results) {
      writers.emplace_back([&] {
        for (int i = next++; i < count && result.ok(); i = next++) {
          api::WriteRequest request;
          *request.add_writes() = make(i);
          result = cluster::WriteOne(*admin_, request, {}).status();
        }
      });
    }
  }
  for (const absl::Status& result : results) ABSL_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

absl::StatusOr<double> Lab::ServerMetric(
    const std::vector<std::string>& parts) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string text,
      plane_->client().Send({.path = "/metrics", .accept = "text/plain"}));
  return SumMetric(text, parts);
}

absl::Status Lab::Drive(const api::Kind& kind, const std::string& ns, int count,
                        int generation,
                        const std::function<api::Write(int)>& make) {
  Tally ready(admin(), kind, ns, count,
              {"status", "conditions", "*", "observedGeneration"},
              {absl::StrCat(generation)});
  ABSL_RETURN_IF_ERROR(ready.AwaitSynced());
  ABSL_RETURN_IF_ERROR(Write(count, make));
  return ready.Await();
}

absl::StatusOr<double> WritesTo(sandbox::ControlPlane& plane,
                                const std::vector<std::string>& resources) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string text,
      plane.client().Send({.path = "/metrics", .accept = "text/plain"}));
  std::string requests;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    if (line.starts_with("apiserver_request_total{"))
      absl::StrAppend(&requests, line, "\n");
  }
  double sum = 0;
  for (const std::string& resource : resources) {
    for (const char* verb : {"APPLY", "DELETE", "PATCH", "POST", "PUT"}) {
      sum += SumMetric(requests, {"dry_run=\"\"",
                                  absl::StrCat(",resource=\"", resource, "\""),
                                  absl::StrCat("verb=\"", verb, "\"")});
    }
  }
  return sum;
}

absl::StatusOr<std::string> Lab::KubeconfigOf(
    const kube::ServiceAccount& account) {
  ABSL_ASSIGN_OR_RETURN(const std::string token, plane_->Token(account, ""));
  std::string path = folder_.Path("peer.kubeconfig");
  ABSL_RETURN_IF_ERROR(
      plane_->WriteKubeconfig(path, plane_->address(),
                              json::Serialize(json::Object{{"token", token}})));
  return path;
}

api::Write MakeWrite(api::Write::Verb verb, const api::Kind& kind,
                     const std::string& ns, const std::string& name,
                     std::string body) {
  api::Write write;
  write.set_verb(verb);
  *write.mutable_kind() = kind;
  write.set_namespace_(ns);
  write.set_name(name);
  write.set_body(std::move(body));
  write.set_field_manager("bench");
  write.set_discard_result(true);
  return write;
}

absl::StatusOr<std::unique_ptr<cluster::Cluster>> Lab::Gateway() {
  ABSL_ASSIGN_OR_RETURN(std::string token,
                        plane_->Token({"bench", "default"}, "trimtab"));
  ABSL_ASSIGN_OR_RETURN(std::string address, folder_.Address("gateway"));
  ABSL_ASSIGN_OR_RETURN(const std::string ca, suite_->Trust());
  ABSL_ASSIGN_OR_RETURN(auto identity, serving::Identity::Trusting(ca));
  return cluster::ThroughGateway(
      serving::Dial({.address = std::move(address),
                     .peer_id = sandbox::IdOf("gateway"),
                     .identity = std::move(identity)}),
      [token] { return token; });
}

Subscriber::Subscriber(cluster::Cluster& cluster,
                       const api::WatchRequest& request,
                       std::function<void(const api::Event&)> on_event)
    : thread_([this, &cluster, request,
               on_event = std::move(on_event)](const std::stop_token& stop) {
        cluster
            .Watch(request, stop,
                   [&](api::WatchResponse& message) {
                     for (const api::Event& event : message.events())
                       on_event(event);
                     if (message.synced() && !synced_.HasBeenNotified())
                       synced_.Notify();
                   })
            .IgnoreError();
      }) {}

absl::Status Subscriber::AwaitSynced() {
  return synced_.WaitForNotificationWithTimeout(absl::Minutes(5))
             ? absl::OkStatus()
             : absl::DeadlineExceededError("a watch did not sync");
}

Tally::Tally(cluster::Cluster& cluster, const api::Kind& kind,
             const std::string& ns, int count, json::Pointer field,
             std::vector<std::string> wanted) {
  api::WatchRequest request;
  *request.mutable_query()->mutable_kind() = kind;
  request.mutable_query()->set_namespace_(ns);
  subscriber_.emplace(cluster, request,
                      [this, count, field = std::move(field),
                       wanted = std::move(wanted)](const api::Event& event) {
                        if (json::ScalarsAt(event.object(), field) == wanted &&
                            seen_.insert(event.name()).second &&
                            std::ssize(seen_) == count)
                          complete_.Notify();
                      });
}

absl::Status Tally::Await() {
  return complete_.WaitForNotificationWithTimeout(absl::Minutes(10))
             ? absl::OkStatus()
             : absl::DeadlineExceededError("not every object became ready");
}

absl::StatusOr<std::unique_ptr<Peer>> Peer::Start(
    std::vector<std::string> command) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return absl::ErrnoToStatus(errno, "socketpair");
  std::unique_ptr<Peer> peer(new Peer);
  peer->socket_ = os::Descriptor(ends[0]);
  const os::Descriptor far(ends[1]);
  const timeval patience = absl::ToTimeval(absl::Minutes(10));
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  ABSL_ASSIGN_OR_RETURN(
      peer->process_,
      os::Process::Start({std::move(command)},
                         {far.get(), far.get(), STDERR_FILENO}, false));
  return peer;
}

Peer::~Peer() { process_.Stop(absl::ZeroDuration()); }

void Peer::Say(const std::string& line) {
  send(socket_.get(), (line + "\n").c_str(), line.size() + 1, MSG_NOSIGNAL);
}

absl::StatusOr<std::string> Peer::Hear(const std::string& word) {
  std::string line;
  for (char c = 0; read(socket_.get(), &c, 1) == 1 && c != '\n';) line += c;
  if (!line.starts_with(word)) {
    return absl::InternalError(
        absl::StrCat("a peer said \"", line, "\" in place of \"", word, "\""));
  }
  return line.substr(std::min(line.size(), word.size() + 1));
}

double CpuSeconds(const std::vector<os::Process>& processes) {
  absl::Duration sum;
  for (const os::Process& process : processes) sum += process.CpuTime();
  return absl::ToDoubleSeconds(sum);
}

double Memory(const std::vector<os::Process>& processes,
              const std::string& field) {
  int64_t kib = 0;
  for (const os::Process& process : processes) kib += process.Statistic(field);
  return static_cast<double>(kib) * 1024;
}

absl::Time AwaitQuiet(const std::vector<os::Process>& processes) {
  constexpr absl::Duration kTick = absl::Milliseconds(20);
  absl::Time busy = os::Monotonic();
  for (double before = CpuSeconds(processes);
       os::Monotonic() < busy + absl::Milliseconds(400);) {
    absl::SleepFor(kTick);
    const double now = CpuSeconds(processes);
    if (now - std::exchange(before, now) > absl::ToDoubleSeconds(kTick) / 8)
      busy = os::Monotonic();
  }
  return busy;
}

void AwaitSettledMemory(const std::vector<os::Process>& processes) {
  AwaitQuiet(processes);
  absl::SleepFor(absl::Milliseconds(2100));
}

absl::Status EndStates::Check(const std::string& side,
                              const std::string& state) {
  if (first_side_.empty()) {
    first_side_ = side;
    first_state_ = state;
  }
  if (state == first_state_) return absl::OkStatus();
  const size_t differs =
      std::ranges::mismatch(state, first_state_).in1 - state.begin();
  const size_t from = differs - std::min<size_t>(differs, 100);
  return absl::InternalError(
      absl::StrCat("the end states differ:\n  ", first_side_, ": ",
                   first_state_.substr(from, 200), "\n  ", side, ": ",
                   state.substr(from, 200)));
}

}  // namespace trimtab::bench
