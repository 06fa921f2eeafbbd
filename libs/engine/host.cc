#include "libs/engine/host.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/cluster/remote.h"
#include "libs/os/process.h"

namespace trimtab::engine {

void HostOptions::AddTo(serving::Flags& flags) {
  flags.Add("--gateway", gateway,
            "HOST:PORT. Default: the Service trimtab-gateway");
  flags.Add("--advertise", advertise,
            "Where others reach this replica. Default: --listen");
  flags.Add("--lease-duration", lease_duration,
            "How long a leader that has died is waited for");
}

std::shared_ptr<grpc::Channel> HostOptions::GatewayChannel(
    serving::Service& service) const {
  return serving::Dial(
      {.address = gateway.empty() ? service.AddressOf("gateway") : gateway,
       .peer_id = service.IdOf("gateway"),
       .identity = service.identity()});
}

std::unique_ptr<cluster::Cluster> HostOptions::DialGateway(
    serving::Service& service) const {
  return cluster::ThroughGateway(
      GatewayChannel(service),
      serving::TokenFile(service.options().token_file));
}

kube::Election::Options HostOptions::ForLease(const serving::Service& service,
                                              std::string name) const {
  // A pod's host name is the pod's name, which `trimtab` needs to reach it.
  return {.ns = service.options().ns,
          .name = std::move(name),
          .identity = absl::StrCat(os::HostName(), "_", os::RandomHex(16)),
          .address = advertise.empty() ? service.options().listen : advertise,
          .duration = lease_duration};
}

void CollectLeader(bool leading, serving::Samples& samples) {
  samples.Gauge("trimtab_leader", "Whether this replica reconciles.", {},
                leading);
}

void CollectController(const std::string& name, const Controller& controller,
                       serving::Samples& samples) {
  const Controller::Report report = controller.report();
  const prometheus::Labels labels = {{"controller", name}};
  const auto gauge = [&](const std::string& what, const char* help,
                         size_t value) {
    samples.Gauge("trimtab_controller_" + what, help, labels,
                  static_cast<double>(value));
  };
  const auto counter = [&](const std::string& what, const char* help,
                           uint64_t value) {
    samples.Counter("trimtab_controller_" + what, help, labels,
                    static_cast<double>(value));
  };
  gauge("healthy", "Whether it can watch all its kinds.", report.health.ok());
  gauge("prune_braked", "Whether its prune brake is engaged.", report.braked);
  gauge("parents", "Objects of its parent kind.", report.parents);
  gauge("busy_parents", "Parents that wait for a worker or are with one.",
        report.busy);
  gauge("queue_depth", "Parents that wait for a worker.", report.queued);
  gauge("on_demand_watches", "Watches that run while some parent uses them.",
        report.unlisted_views);
  gauge("workers", "Passes that may run at once.", controller.spec().workers);
  samples.Counter("trimtab_controller_pass_seconds_total",
                  "Time spent in passes.", labels,
                  absl::ToDoubleSeconds(report.time_in_passes));
  gauge("failing_parents", "Parents whose last pass failed.", report.failing);
  counter("passes_total", "Passes over a parent.", report.passes);
  counter("failed_passes_total", "Passes that failed.", report.failed_passes);
  counter("writes_total", "Writes that changed an object, events aside.",
          report.writes);
}

Host::Host(serving::Service& service, const HostOptions& options,
           std::string lease)
    : gateway_(options.DialGateway(service)),
      election_(service.client(), options.ForLease(service, std::move(lease)),
                [this](bool leading) { SetLeading(leading); }) {
  service.metrics().Add([this](serving::Samples& samples) {
    CollectLeader(election_.leading(), samples);
    const absl::MutexLock lock(mutex_);
    for (const auto& controller : controllers_)
      CollectController(controller->spec().name, *controller, samples);
  });
}

Host::~Host() { Clear(); }

Controller& Host::Add(Spec spec, std::shared_ptr<Reconciler> reconciler,
                      cluster::Cluster& cluster) {
  const absl::MutexLock lock(mutex_);
  Controller& controller =
      *controllers_.emplace_back(std::make_unique<Controller>(
          std::move(spec), std::move(reconciler),
          Controller::Environment{cluster, is_leading_}));
  controller.SetLeading(leading_);
  return controller;
}

void Host::Clear() {
  // They end outside the lock, which their passes may want.
  std::vector<std::unique_ptr<Controller>> controllers;
  const absl::MutexLock lock(mutex_);
  controllers.swap(controllers_);
}

absl::Time Host::leading_since() const {
  const absl::MutexLock lock(mutex_);
  return leading_since_;
}

void Host::SetLeading(bool leading) {
  const absl::MutexLock lock(mutex_);
  leading_ = leading;
  leading_since_ = leading ? absl::Now() : absl::InfiniteFuture();
  for (const auto& controller : controllers_) controller->SetLeading(leading);
}

}  // namespace trimtab::engine
