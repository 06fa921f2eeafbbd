#include <unistd.h>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/cluster/remote.h"
#include "libs/kube/election.h"
#include "libs/serving/service.h"
#include "services/orchestrator/registry.h"
#include "services/orchestrator/rpcs.h"

namespace trimtab::orchestrator {
namespace {

struct Options {
  std::string gateway;
  std::string token_file = "/var/run/trimtab/token";
  std::string controllers = "*";
  std::string class_name = kDefaultClass;
  std::string advertise;
  absl::Duration lease_duration = absl::Seconds(15);
};

// A pod's host name is the pod's name, which `trimtab` needs to reach it.
std::string Identity() {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  return absl::StrCat(host, "_", absl::Hex(absl::BitGen()(), absl::kZeroPad16));
}

void Collect(const Roster& roster, const kube::Election& election,
             serving::Samples& samples) {
  samples.Gauge("trimtab_leader", "Whether this replica reconciles.", {},
                election.leading());
  for (const Roster::Entry& entry : roster.All()) {
    if (entry.controller == nullptr) continue;
    const engine::Controller::Report report = entry.controller->report();
    const prometheus::Labels labels = {{"controller", entry.name}};
    const auto gauge = [&](const std::string& name, const char* help,
                           size_t value) {
      samples.Gauge("trimtab_controller_" + name, help, labels,
                    static_cast<double>(value));
    };
    const auto counter = [&](const std::string& name, const char* help,
                             uint64_t value) {
      samples.Counter("trimtab_controller_" + name, help, labels,
                      static_cast<double>(value));
    };
    gauge("healthy", "Whether it can watch all its kinds.", report.health.ok());
    gauge("prune_braked", "Whether its prune brake is engaged.", report.braked);
    gauge("parents", "Objects of its parent kind.", report.parents);
    gauge("busy_parents", "Parents that wait for a worker or are with one.",
          report.busy);
    gauge("failing_parents", "Parents whose last pass failed.", report.failing);
    counter("passes_total", "Passes over a parent.", report.passes);
    counter("failed_passes_total", "Passes that failed.", report.failed_passes);
    counter("writes_total", "Writes that changed an object, events aside.",
            report.writes);
  }
}

absl::Status Run(serving::Service& service, const Options& options) {
  const serving::ServiceOptions& shared = service.options();
  if (!kube::IsDnsLabel(options.class_name) || options.class_name.size() > 40) {
    return absl::InvalidArgumentError(
        "--class is a DNS label of at most 40 characters");
  }
  const auto cluster = cluster::ThroughGateway(
      serving::Dial({.address = options.gateway.empty()
                                    ? absl::StrCat("trimtab-gateway.",
                                                   shared.ns, ".svc:9443")
                                    : options.gateway,
                     .peer_id = service.IdOf("gateway"),
                     .tls_dir = shared.tls_dir}),
      serving::TokenFile(options.token_file));

  Roster roster;
  // It outlives the controllers, so the Lease is given up after the last write.
  kube::Election election(
      service.client(),
      {.ns = shared.ns,
       .name = options.class_name == kDefaultClass
                   ? "trimtab-orchestrator"
                   : "trimtab-orchestrator-" + options.class_name,
       .identity = Identity(),
       .address = options.advertise.empty() ? shared.listen : options.advertise,
       .duration = options.lease_duration},
      [&](bool leading) { roster.SetLeading(leading); });
  const Context context{.cluster = *cluster,
                        .roster = roster,
                        .leading = [&] { return election.leading(); },
                        .class_name = options.class_name,
                        .tls_dir = shared.tls_dir,
                        .trust_domain = shared.trust_domain};
  ABSL_ASSIGN_OR_RETURN(const auto built_ins,
                        BuiltIns::Start(options.controllers, context));
  service.metrics().Add(
      [&](serving::Samples& samples) { Collect(roster, election, samples); });
  return Serve(service, *cluster, roster, election);
}

int Main(int argc, char** argv) {
  serving::ServiceOptions shared;
  Options options;
  serving::Flags flags("orchestrator", "Runs controllers.", true);
  flags.Add("--gateway", options.gateway,
            "HOST:PORT. Default: the Service trimtab-gateway");
  flags.Add("--token-file", options.token_file,
            "Our token for the audience \"trimtab\"");
  flags.Add("--controllers", options.controllers,
            "Built-in controllers to run, such as '*,-name'");
  flags.Add("--class", options.class_name,
            "Run the Controllers that have this spec.class");
  flags.Add("--advertise", options.advertise,
            "Where other replicas reach this one. Default: --listen");
  flags.Add("--lease-duration", options.lease_duration,
            "How long a leader that has died is waited for");
  return serving::Service::Main(
      "orchestrator", argc, argv, flags, shared,
      [&](serving::Service& service) { return Run(service, options); });
}

}  // namespace
}  // namespace trimtab::orchestrator

int main(int argc, char** argv) {
  return trimtab::orchestrator::Main(argc, argv);
}
