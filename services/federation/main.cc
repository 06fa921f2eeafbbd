#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/time/clock.h"
#include "libs/engine/policy_probe.h"
#include "services/federation/collectors.h"
#include "services/federation/member_clusters.h"
#include "services/federation/propagations.h"
#include "services/federation/rpcs.h"

namespace trimtab::federation {
namespace {

struct Options {
  engine::HostOptions host;
  MemberPeriods periods;
};

absl::Status CheckPolicy(cluster::Cluster& hub, const std::string& ns) {
  constexpr char kRest[] =
      R"("placement":{"clusters":[]},"resources":[{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}]})";
  ABSL_RETURN_IF_ERROR(engine::CheckImpersonationPolicy(
      hub, "Propagation", ns,
      std::string(R"({"serviceAccountName":"trimtab-policy-probe",)") + kRest,
      {}));
  return engine::CheckImpersonationPolicy(
      hub, "ClusterPropagation", "",
      std::string(
          R"({"serviceAccount":{"namespace":"kube-system","name":"trimtab-policy-probe"},)") +
          kRest,
      {});
}

absl::Status Run(serving::Service& service, const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto upkeep, service.Identify());
  engine::Host host(service, options.host, "trimtab-federation");
  VersionStore versions(host.gateway());
  const Context context{service, host, options.host.GatewayChannel(service),
                        versions};
  const Inspector inspector(context);
  Waker waker;
  const Roster roster(host.gateway(), waker);
  MemberViews views(host.gateway(), waker);
  Courier courier(context, inspector);
  service.metrics().Add([&](serving::Samples& samples) {
    Collect({context, roster, views, courier, waker}, samples);
  });

  const absl::Cleanup stop_controllers = [&] {
    waker.Connect(nullptr, nullptr);
    host.Clear();
  };
  // It is asked until it succeeds once.
  return Serve(context, [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(versions.health());
    if (roster.members() == nullptr)
      return absl::UnavailableError("reading every MemberCluster");
    if (absl::Status policy = CheckPolicy(host.gateway(), service.options().ns);
        !policy.ok()) {
      LOG_EVERY_N_SEC(WARNING, 60) << policy.message();
      absl::SleepFor(absl::Milliseconds(250));
      return policy;
    }
    StartPropagationControllers({context, roster, views, courier, waker});
    StartMemberController({context, inspector, waker}, roster, options.periods);
    return absl::OkStatus();
  });
}

int Main(int argc, char** argv) {
  serving::ServiceOptions shared;
  Options options;
  serving::Flags flags(
      "federation",
      "Propagates objects to member clusters, and records their versions.",
      true);
  options.host.AddTo(flags);
  flags.Add("--probe-period", options.periods.probe,
            "How often each member is probed. Three failures in a row mark it "
            "as not ready");
  flags.Add("--survey-period", options.periods.survey,
            "How often each member is searched for unclaimed copies");
  return serving::Service::Main(
      "federation", argc, argv, flags, shared,
      [&](serving::Service& service) { return Run(service, options); });
}

}  // namespace
}  // namespace trimtab::federation

int main(int argc, char** argv) {
  return trimtab::federation::Main(argc, argv);
}
