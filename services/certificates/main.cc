#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "libs/cluster/direct.h"
#include "libs/json/fields.h"
#include "libs/os/wait.h"
#include "services/certificates/collectors.h"
#include "services/certificates/controllers.h"
#include "services/certificates/rpcs.h"

namespace trimtab::certificates {
namespace {

// Helm cannot install an object together with its CRD.
absl::Status CreateOwnAuthority(cluster::Cluster& direct,
                                const std::stop_token& stop) {
  json::Value object = {{"apiVersion", engine::kApiVersion},
                        {"kind", "CertificateAuthority"},
                        {"spec", json::Object()}};
  json::Ensure(object, {"metadata", "name"}) = serving::kSuiteAuthority;
  cluster::api::WriteRequest request;
  *request.add_writes() =
      engine::Order::Create(object, cluster::api::Write::VERB_APPLY, nullptr)
          .write;
  request.mutable_writes(0)->set_field_manager("trimtab-certificates");
  const absl::Status status = cluster::WriteOne(direct, request, stop).status();
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

void KeepHouse(const Context& context, cluster::Cluster& direct,
               const std::stop_token& stop) {
  absl::Time sweep_at = absl::InfinitePast();
  for (int round = 1; os::Sleep(
           stop, os::Backoff(round, absl::Milliseconds(10), absl::Seconds(1)));
       round += round < 10) {
    if (!context.host.leading()() || !context.keyring.synced().ok()) continue;
    if (context.keyring.Cached(serving::kSuiteAuthority) == nullptr) {
      if (const absl::Status status = CreateOwnAuthority(direct, stop);
          !status.ok()) {
        LOG_EVERY_N_SEC(WARNING, 60)
            << "cannot create the suite's authority: " << status.message();
      }
    }
    if (os::Monotonic() < sweep_at) continue;
    sweep_at = os::Monotonic() + context.settings.acknowledge_period;
    context.members.Sweep(context.host.leading_since(), stop);
  }
}

absl::Status Run(serving::Service& service, const engine::HostOptions& hosting,
                 Settings& settings) {
  settings.ns = service.options().ns;
  settings.trust_domain = service.options().trust_domain;
  if (!settings.service_ip.empty() && !pki::IpBytes(settings.service_ip))
    return absl::InvalidArgumentError("--service-ip is not an IP address");
  cluster::DirectCluster direct(service.client(), {});
  Keyring keyring(direct, settings);
  Members members(direct, settings);
  Hooks hooks(service.identity(), settings);
  engine::Host host(service, hosting, "trimtab-certificates");
  const Context context{settings, host,    service.metrics(),
                        keyring,  members, hooks};
  const absl::Cleanup stop_controllers = [&] { host.Clear(); };
  const Backends backends = {{"selfManaged", SelfManagedBackend(context)},
                             {"secret", OwnSecretBackend(context)},
                             {"certManager", CertManagerBackend(context)}};
  const auto start = [&](Blueprint blueprint,
                         cluster::Cluster& cluster) -> engine::Controller& {
    return host.Add(std::move(blueprint.first), std::move(blueprint.second),
                    cluster);
  };

  // With Kubernetes credentials alone: the gateway needs this authority first.
  engine::Controller& own = start(Authorities(context, backends, true), direct);
  const Keyring::Subscription own_news =
      keyring.Listen([&](const std::string& name) {
        if (name == serving::kSuiteAuthority)
          own.TriggerAll("its key has changed");
      });
  const std::jthread housekeeper(
      [&](const std::stop_token& stop) { KeepHouse(context, direct, stop); });
  Desk desk(context, direct, service.options().review_period);
  const auto registrar = desk.For({settings.ns, "trimtab-certificates"});
  ABSL_ASSIGN_OR_RETURN(const auto upkeep, service.Identify(registrar.get()));

  engine::Controller& authorities =
      start(Authorities(context, backends, false), host.gateway());
  engine::Controller& certificates =
      start(Certificates(context, backends), host.gateway());
  engine::Controller& bundles = start(Bundles(context), host.gateway());
  engine::Controller& injections = start(Injections(context), host.gateway());
  const Keyring::Subscription news =
      keyring.Listen([&](const std::string& name) {
        const std::string why =
            "the CertificateAuthority " + name + " has changed";
        authorities.Trigger(store::KeyOf("", name), why);
        injections.Trigger(store::KeyOf("", name), why);
        bundles.TriggerAll(why);
        certificates.TriggerAll(why, [&](const store::Object& it) {
          return json::ScalarsAt(it.Text(), {"spec", "authority"}) ==
                 std::vector{name};
        });
      });
  for (engine::Controller* each :
       {&authorities, &certificates, &bundles, &injections})
    each->TriggerAll("it may have missed news while it started");
  service.metrics().Add([&](serving::Samples& samples) {
    CollectAuthorities(keyring, samples);
    CollectStatuses(authorities, certificates, samples);
  });
  return Serve(service, context, desk);
}

int Main(int argc, char** argv) {
  serving::ServiceOptions shared;
  engine::HostOptions hosting;
  Settings settings;
  std::vector<std::string> rotate;
  std::vector<std::string> renew;
  serving::Flags flags("certificates",
                       "Issues certificates, and rotates their authorities.",
                       true);
  hosting.AddTo(flags);
  flags.Add("--cluster-domain", settings.cluster_domain,
            "What follows .svc in the cluster's DNS names");
  flags.Add(
      "--service-ip", settings.service_ip,
      "An IP address to add to the certificates of the suite's own accounts");
  flags.Add("--min-duration", settings.min_duration,
            "The shortest life that a spec may ask for");
  flags.Add("--acknowledge-period", settings.acknowledge_period,
            "How often processes acknowledge. One that is silent for three "
            "times as long holds no rotation");
  flags.Add("--force-rotate-annotation", rotate,
            "Another name for trimtab.io/force-rotate; may be repeated");
  flags.Add("--force-renew-annotation", renew,
            "Another name for trimtab.io/force-renew; may be repeated");
  return serving::Service::Main(
      "certificates", argc, argv, flags, shared,
      [&](serving::Service& service) {
        std::ranges::copy(rotate,
                          std::back_inserter(settings.rotate_annotations));
        std::ranges::copy(renew,
                          std::back_inserter(settings.renew_annotations));
        return Run(service, hosting, settings);
      });
}

}  // namespace
}  // namespace trimtab::certificates

int main(int argc, char** argv) {
  return trimtab::certificates::Main(argc, argv);
}
