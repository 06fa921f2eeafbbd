#include "absl/status/status_macros.h"
#include "libs/engine/host.h"
#include "services/orchestrator/registry.h"
#include "services/orchestrator/rpcs.h"

namespace trimtab::orchestrator {
namespace {

struct Options {
  engine::HostOptions host;
  std::string controllers = "*";
  std::string class_name = kDefaultClass;
};

void Collect(const Roster& roster, const kube::Election& election,
             serving::Samples& samples) {
  engine::CollectLeader(election.leading(), samples);
  for (const Roster::Entry& entry : roster.All()) {
    if (entry.controller && !entry.IsDormant())
      engine::CollectController(entry.name, *entry.controller, samples);
  }
}

absl::Status Run(serving::Service& service, const Options& options) {
  const serving::ServiceOptions& shared = service.options();
  if (!kube::IsDnsLabel(options.class_name) || options.class_name.size() > 40) {
    return absl::InvalidArgumentError(
        "--class is a DNS label of at most 40 characters");
  }
  ABSL_ASSIGN_OR_RETURN(const auto upkeep, service.Identify());
  const auto cluster = options.host.DialGateway(service);

  Roster roster;
  // It outlives the controllers, so the Lease is given up after the last write.
  kube::Election election(
      service.client(),
      options.host.ForLease(service,
                            options.class_name == kDefaultClass
                                ? "trimtab-orchestrator"
                                : "trimtab-orchestrator-" + options.class_name),
      [&](bool leading) { roster.SetLeading(leading); });
  const Context context{.cluster = *cluster,
                        .roster = roster,
                        .leading = [&] { return election.leading(); },
                        .class_name = options.class_name,
                        .identity = service.identity(),
                        .trust_domain = shared.trust_domain,
                        .suite_namespace = shared.ns};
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
  options.host.AddTo(flags);
  flags.Add("--controllers", options.controllers,
            "Built-in controllers to run, such as '*,-name'");
  flags.Add("--class", options.class_name,
            "Run the Controllers that have this spec.class");
  return serving::Service::Main(
      "orchestrator", argc, argv, flags, shared,
      [&](serving::Service& service) { return Run(service, options); });
}

}  // namespace
}  // namespace trimtab::orchestrator

int main(int argc, char** argv) {
  return trimtab::orchestrator::Main(argc, argv);
}
