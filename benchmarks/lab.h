// What every benchmark measures with.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "libs/cluster/direct.h"
#include "libs/json/fields.h"
#include "libs/json/json.h"
#include "libs/os/file.h"
#include "libs/sandbox/suite.h"

namespace trimtab::bench {

namespace api = cluster::api;

void Progress(std::string_view what);

// To those resources so far, dry runs aside.
absl::StatusOr<double> WritesTo(sandbox::ControlPlane& plane,
                                const std::vector<std::string>& resources);

// A new control plane with the chart installed, gone with this object. It has
// no controller manager, so the API server does nothing but what is measured.
class Lab {
 public:
  static absl::StatusOr<std::unique_ptr<Lab>> Start(
      sandbox::Suite::Tls tls = sandbox::Suite::Tls::kFiles);
  ~Lab();

  const sandbox::Folder& folder() const { return plane_->folder(); }
  sandbox::ControlPlane& plane() { return *plane_; }
  const sandbox::Suite& suite() const { return *suite_; }
  cluster::Cluster& admin() { return *admin_; }

  std::vector<os::Process> Find(const std::vector<std::string>& names) const;
  std::vector<os::Process> Kubernetes() const {
    return Find({"kube-apiserver", "etcd"});
  }

  // A custom resource's storage starts on first use, and refuses a bare
  // client's watch until then.
  absl::Status Warm(const std::string& collection) {
    return plane_->client()
        .Send({.path = collection +
                       "?resourceVersion=0&watch=true&timeoutSeconds=1"})
        .status();
  }

  // Sends `count` writes, 16 at a time.
  absl::Status Write(int count, const std::function<api::Write(int)>& make);

  // Sends the writes, and returns when `count` objects of `kind` in `ns` have a
  // condition of that generation.
  absl::Status Drive(const api::Kind& kind, const std::string& ns, int count,
                     int generation,
                     const std::function<api::Write(int)>& make);

  // SumMetric of the API server.
  absl::StatusOr<double> ServerMetric(const std::vector<std::string>& parts);
  absl::StatusOr<double> Writes(const std::vector<std::string>& resources) {
    return WritesTo(*plane_, resources);
  }

  // A new connection to the gateway, as the account bench/default.
  absl::StatusOr<std::unique_ptr<cluster::Cluster>> Gateway();

  // A kubeconfig with a token of `account`, as a pod of it would have.
  absl::StatusOr<std::string> KubeconfigOf(const kube::ServiceAccount& account);

 private:
  explicit Lab(sandbox::Folder folder) : folder_(std::move(folder)) {}

  sandbox::Folder folder_;
  std::unique_ptr<sandbox::ControlPlane> plane_;
  std::optional<sandbox::Suite> suite_;
  std::optional<cluster::DirectCluster> admin_;
};

api::Write MakeWrite(api::Write::Verb verb, const api::Kind& kind,
                     const std::string& ns, const std::string& name,
                     std::string body);

// A watch on a thread of its own.
class Subscriber {
 public:
  Subscriber(
      cluster::Cluster& cluster, const api::WatchRequest& request,
      std::function<void(const api::Event&)> on_event = [](const api::Event&) {
      });

  absl::Status AwaitSynced();

 private:
  absl::Notification synced_;
  std::jthread thread_;
};

// Watches until `count` objects have had `wanted` at `field`.
class Tally {
 public:
  Tally(cluster::Cluster& cluster, const api::Kind& kind, const std::string& ns,
        int count, json::Pointer field, std::vector<std::string> wanted);

  absl::Status AwaitSynced() { return subscriber_->AwaitSynced(); }
  absl::Status Await();

 private:
  std::set<std::string> seen_;
  absl::Notification complete_;
  std::optional<Subscriber> subscriber_;
};

// A peer or a floor: a child process that is steered by lines of text.
class Peer {
 public:
  static absl::StatusOr<std::unique_ptr<Peer>> Start(
      std::vector<std::string> command);
  ~Peer();

  void Say(const std::string& line);
  // The rest of its next line, which must start with `word`.
  absl::StatusOr<std::string> Hear(const std::string& word);

  const os::Process& process() const { return process_; }

 private:
  Peer() = default;

  os::Process process_;
  os::Descriptor socket_;
};

double CpuSeconds(const std::vector<os::Process>& processes);
// In bytes. `field` is one of /proc/ID/status, such as "VmRSS".
double Memory(const std::vector<os::Process>& processes,
              const std::string& field);

// The sum of the metrics whose lines hold every one of `parts`.
double SumMetric(std::string_view metrics,
                 const std::vector<std::string>& parts);

// Waits until the processes have all but stopped using the CPU, and returns
// when they last did, by os::Monotonic.
absl::Time AwaitQuiet(const std::vector<os::Process>& processes);

// Waits until the services have had time to hand free memory back, as the peers
// are told to before they are measured.
void AwaitSettledMemory(const std::vector<os::Process>& processes);

// Fails unless every side that reports for one input ends in the same state.
class EndStates {
 public:
  absl::Status Check(const std::string& side, const std::string& state);

 private:
  std::string first_side_;
  std::string first_state_;
};

}  // namespace trimtab::bench
