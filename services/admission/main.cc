#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/strip.h"
#include "services/admission/controllers.h"
#include "services/admission/keeper.h"
#include "services/admission/own_kinds.h"
#include "services/admission/rpcs.h"

namespace trimtab::admission {
namespace {

struct Options {
  engine::HostOptions host;
  ServingTls::Options tls;
  std::string https_listen = "0.0.0.0:8443";
  std::string webhook_url;
  // Nothing blocks on one, and a second costs about a tenth more CPU a review.
  int threads = 1;
  absl::Duration key_period = absl::Hours(1);
  absl::Duration max_age = absl::Minutes(5);
};

absl::Status Run(serving::Service& service, const Options& options) {
  if (!options.webhook_url.empty() &&
      !options.webhook_url.starts_with("https://"))
    return absl::InvalidArgumentError("--webhook-url is https://HOST:PORT");
  const serving::Identity& identity = *service.identity();
  Standing standing;
  ABSL_ASSIGN_OR_RETURN(const auto tls,
                        ServingTls::Load(service.identity(), options.tls));
  ABSL_ASSIGN_OR_RETURN(const auto upkeep, service.Identify(nullptr, [&] {
    return standing.Published(identity.material()->trust);
  }));

  engine::Host host(service, options.host, "trimtab-admission");
  const Publication publication(host.gateway());
  Paths paths(host.gateway(), publication, service.options().ns);
  const Route::Parts parts{service, host.gateway(),
                           [&] { return standing.policy(); }};
  // It outlives the routes, whose last answers go to it.
  std::unique_ptr<HttpsServer> https;
  Routes routes(parts, paths, OwnKindsReviewer(service, host.gateway()));
  ABSL_ASSIGN_OR_RETURN(
      https,
      HttpsServer::Start(
          {.address = options.https_listen,
           .threads = std::min(options.threads, 64),
           .configure = [&](SSL_CTX* context) { tls->Configure(context); },
           .router =
               [&](std::string_view path) { return routes.HandlerOf(path); },
           .max_age = options.max_age,
           .leaving = service.leaving()}));
  const absl::Cleanup stop_https = [&] { https->Stop(absl::ZeroDuration()); };
  const std::stop_callback drain_https(service.draining(), [&] {
    https->Stop(service.options().shutdown_grace);
  });

  const Context context{
      host, paths, [&] {
        return Front{service.options().ns,
                     std::string(absl::StripSuffix(options.webhook_url, "/")),
                     identity.material()->trust};
      }};
  const absl::Cleanup stop_controllers = [&] { host.Clear(); };
  engine::Controller& hooks = StartHooksController(context);
  engine::Controller& own_kinds = StartOwnKindsController(context);
  const Keeper keeper({host.gateway(), identity, publication, paths,
                       options.key_period, routes, *tls,
                       [&] {
                         for (engine::Controller* each : {&hooks, &own_kinds})
                           each->TriggerAll("the trust or the key has changed");
                       }},
                      standing);
  return Serve(parts, routes, [&]() -> absl::Status {
    ABSL_RETURN_IF_ERROR(standing.prepared());
    ABSL_RETURN_IF_ERROR(publication.health());
    return routes.health();
  });
}

int Main(int argc, char** argv) {
  serving::ServiceOptions shared{.shutdown_delay = absl::Seconds(5)};
  Options options;
  serving::Flags flags(
      "admission", "Serves admission webhooks, and keeps their registrations.",
      true);
  options.host.AddTo(flags);
  flags.Add("--https-listen", options.https_listen,
            "IP:PORT for the API server's calls");
  flags.Add("--https-threads", options.threads, "Threads for them");
  flags.Add("--max-connection-age", options.max_age,
            "How long their connections are kept");
  flags.Add("--key-period", options.key_period,
            "How often the secret paths change");
  flags.Add(
      "--webhook-url", options.webhook_url,
      "https://HOST:PORT to register. Default: the Service trimtab-admission");
  flags.Add("--named-certificate", options.tls.named,
            "NAME=FOLDER: present its tls.crt and tls.key to clients that ask "
            "for NAME, such as *.example.com; may be repeated");
  flags.Add("--client-ca", options.tls.client_ca,
            "Require a client certificate from an authority in this file");
  flags.Add("--client-name", options.tls.client_name,
            "Require that it has this common name");
  return serving::Service::Main(
      "admission", argc, argv, flags, shared,
      [&](serving::Service& service) { return Run(service, options); });
}

}  // namespace
}  // namespace trimtab::admission

int main(int argc, char** argv) { return trimtab::admission::Main(argc, argv); }
