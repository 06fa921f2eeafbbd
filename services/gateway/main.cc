#include <map>

#include "absl/status/status_macros.h"
#include "libs/cluster/direct.h"
#include "libs/serving/service.h"
#include "services/gateway/rpcs.h"

namespace trimtab::gateway {
namespace {

void Collect(Site& site, serving::Samples& samples) {
  std::map<prometheus::Labels, absl::Duration> silences;
  for (const cluster::FeedStatistics& feed : site.cluster().Statistics()) {
    prometheus::Labels labels = {{"api_version", feed.kind.api_version()},
                                 {"kind", feed.kind.kind()}};
    if (!site.name().empty()) labels["member"] = site.name();
    const auto gauge = [&](const std::string& name, const char* help,
                           size_t value) {
      samples.Gauge("trimtab_gateway_" + name, help, labels,
                    static_cast<double>(value));
    };
    gauge("upstream_watches", "Watches on the API server.", 1);
    gauge("subscribers", "Streams that are served from them.",
          feed.subscribers);
    gauge("cached_objects", "Objects in their caches.", feed.objects);
    gauge("cached_bytes", "Memory that those objects hold.", feed.bytes);
    gauge("queued_bytes", "Memory held for slow subscribers.",
          feed.queued_bytes);
    samples.Counter("trimtab_gateway_lists_total",
                    "Lists that the running watches have begun.", labels,
                    static_cast<double>(feed.lists));
    silences[labels] = std::max(silences[labels], feed.silence);
  }
  for (const auto& [labels, silence] : silences) {
    samples.Gauge("trimtab_gateway_upstream_silence_seconds",
                  "The longest time since a watch heard from the API server.",
                  labels, absl::ToDoubleSeconds(silence));
  }
}

int Main(int argc, char** argv) {
  serving::ServiceOptions options;
  cluster::DirectCluster::Options caches;
  WriteRates rates;
  int budget_kib = static_cast<int>(caches.limits.subscriber_bytes >> 10);
  serving::Flags flags("gateway", "Shares watches, and writes as the caller.",
                       true);
  flags.Add("--write-rate", rates.normal, "Writes a second for each identity");
  flags.Add("--high-write-rate", rates.high,
            "The same for identities that may use writetiers.trimtab.io/high");
  flags.Add("--subscriber-budget-kib", budget_kib,
            "Memory that the changes queued for one subscriber may hold");
  flags.Add("--watch-period", caches.watch_period,
            "How often watches are renewed. A silent connection is noticed "
            "within 4/3 of this");
  return serving::Service::Main(
      "gateway", argc, argv, flags, options,
      [&](serving::Service& service) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(const auto upkeep, service.Identify());
        caches.limits.subscriber_bytes = static_cast<size_t>(budget_kib) << 10;
        Sites sites(service, caches);
        service.metrics().Add([&](serving::Samples& samples) {
          for (const auto& site : sites.All()) Collect(*site, samples);
        });
        return Serve(service, sites, rates);
      });
}

}  // namespace
}  // namespace trimtab::gateway

int main(int argc, char** argv) { return trimtab::gateway::Main(argc, argv); }
