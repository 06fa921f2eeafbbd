#include "libs/serving/service.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/os/process.h"
#include "libs/serving/channel.h"
#include "libs/serving/logging.h"
#include "libs/serving/memory.h"
#include "libs/serving/upkeep.h"

namespace trimtab::serving {
namespace {

constexpr int kMaxHandlerThreads = 1024;
constexpr absl::Duration kMoment = absl::Milliseconds(10);

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

// Whether a signal to stop came within that time.
bool Signalled(absl::Duration within) {
  const sigset_t signals = StopSignals();
  const timespec timeout = absl::ToTimespec(within);
  return sigtimedwait(&signals, nullptr, &timeout) >= 0;
}

void CollectProcess(Samples& samples) {
  const os::Process self{.id = getpid()};
  samples.Counter("process_cpu_seconds_total", "User and system CPU time.", {},
                  absl::ToDoubleSeconds(self.CpuTime()));
  samples.Gauge("process_resident_memory_bytes", "Resident memory.", {},
                static_cast<double>(self.Statistic("VmRSS") * 1024));
  samples.Gauge("process_threads", "Threads.", {},
                static_cast<double>(self.Statistic("Threads")));
}

}  // namespace

void ServiceOptions::AddTo(Flags& flags) {
  flags.Add("--listen", listen, "Address for gRPC, always with TLS");
  flags.Add("--http-listen", http_listen,
            "IP:PORT for /healthz, /readyz and /metrics");
  flags.Add("--metrics-listen", metrics_listen,
            "IP:PORT. If set, /metrics is served here alone, with TLS, to "
            "those whom RBAC lets get it");
  flags.Add("--certificates", certificates,
            "HOST:PORT. Default: the Service trimtab-certificates");
  flags.Add("--token-file", token_file,
            "Our token for the audience \"trimtab\"");
  flags.Add("--tls-dir", tls_dir,
            "Take tls.crt, tls.key and ca.crt from this folder, not from the "
            "certificate service");
  flags.Add("--kubeconfig", kubeconfig,
            "Default: $KUBECONFIG, ~/.kube/config, or the pod's account");
  flags.Add("--namespace", ns, "The suite's namespace");
  flags.Add("--trust-domain", trust_domain, "The trust domain of SPIFFE IDs");
  flags.Add("--review-period", review_period,
            "How long a token or access review holds; at most 15s. Revoking a "
            "right closes streams within twice this");
  flags.Add(
      "--shutdown-delay", shutdown_delay,
      "How long to go on serving after SIGTERM, while load balancers catch up");
  flags.Add("--shutdown-grace", shutdown_grace,
            "How long calls may take to finish after that");
  flags.Add("--verbose", verbose, "Log more");
}

int Service::Main(const std::string& name, int argc, char** argv, Flags& flags,
                  ServiceOptions& options,
                  const std::function<absl::Status(Service&)>& body) {
  options.AddTo(flags);
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  // Before any thread starts, so that all inherit it.
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  TuneAllocator();
  // gRPC's threads outlive main, and must not have OpenSSL torn down under
  // them.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  StartJsonLogs(name, options.verbose);

  bool restart = false;
  const absl::Status status = [&]() -> absl::Status {
    if (options.review_period > absl::Seconds(15)) {
      return absl::InvalidArgumentError("--review-period is at most 15s");
    }
    ABSL_ASSIGN_OR_RETURN(kube::Config config,
                          kube::LoadConfig({.kubeconfig = options.kubeconfig}));
    Service service(options, std::move(config));
    ABSL_ASSIGN_OR_RETURN(
        const auto http,
        HttpServer::Start(options.http_listen,
                          std::bind_front(&Service::Answer, &service)));
    std::unique_ptr<HttpServer> scrapes;
    if (!options.metrics_listen.empty()) {
      ABSL_ASSIGN_OR_RETURN(
          scrapes, HttpServer::Start(
                       options.metrics_listen,
                       std::bind_front(&Service::AnswerScrape, &service),
                       [&] { return service.identity_->material()->pair; }));
    }
    absl::Status result = body(service);
    restart = service.restart_;
    return result;
  }();
  // Nothing else drops every connection and session ticket, in and out.
  if (restart) execv("/proc/self/exe", argv);
  if (!restart && (status.ok() || absl::IsCancelled(status))) return 0;
  LOG(ERROR) << (restart ? "cannot start again" : status.message());
  return 1;
}

Service::Service(ServiceOptions options, kube::Config config)
    : options_(std::move(options)),
      client_(std::move(config)),
      reviews_(client_, options_.review_period),
      executor_(kMaxHandlerThreads),
      dispatcher_(reviews_, executor_, metrics_) {
  metrics_.Add(CollectProcess);
  metrics_.Add([this](Samples& samples) {
    const auto loaded = identity_->material();
    for (const auto& [what, expiry] :
         {std::pair{"certificate", loaded->pair_expiry},
          {"trust", loaded->trust_expiry}}) {
      samples.Gauge("trimtab_tls_expiry_timestamp_seconds",
                    "When what this process has loaded expires.",
                    {{"what", what}},
                    static_cast<double>(absl::ToUnixSeconds(expiry)));
    }
  });
}

std::string Service::IdOf(const std::string& service) const {
  return kube::ServiceAccount{options_.ns, "trimtab-" + service}.SpiffeId(
      options_.trust_domain);
}

std::string Service::AddressOf(const std::string& service) const {
  return absl::StrCat("trimtab-", service, ".", options_.ns, ".svc:9443");
}

HttpServer::Reply Service::RenderMetrics() {
  const absl::MutexLock lock(state_mutex_);
  if (collecting_) return {200, metrics_.Render()};
  return {503, absl::StrCat(readiness_.message(), "\n")};
}

HttpServer::Reply Service::Answer(std::string_view path, std::string_view) {
  if (path == "/metrics" && options_.metrics_listen.empty())
    return RenderMetrics();
  if (path == "/healthz") return {200, "ok\n"};
  if (path != "/readyz") {
    return {404,
            options_.metrics_listen.empty()
                ? "try /healthz, /readyz or /metrics\n"
                : "try /healthz or /readyz; /metrics has a port of its own\n"};
  }
  const absl::MutexLock lock(state_mutex_);
  if (readiness_.ok()) return {200, "ok\n"};
  return {503, absl::StrCat(readiness_.message(), "\n")};
}

HttpServer::Reply Service::AnswerScrape(std::string_view path,
                                        std::string_view token) {
  if (path != "/metrics") return {404, "try /metrics\n"};
  if (token.empty()) return {401, "send a ServiceAccount token\n"};
  // Prometheus sends its pod's usual token, which is for the API server.
  const auto caller = reviews_.Authenticate(std::string(token), "");
  const absl::Status verdict =
      caller.ok()
          ? reviews_.Authorize(*caller, {.verb = "get", .path = "/metrics"})
          : caller.status();
  if (verdict.ok()) return RenderMetrics();
  return {absl::IsUnauthenticated(verdict)    ? 401
          : absl::IsPermissionDenied(verdict) ? 403
                                              : 503,
          absl::StrCat(verdict.message(), "\n")};
}

void Service::SetState(absl::Status readiness, bool collecting) {
  const absl::MutexLock lock(state_mutex_);
  readiness_ = std::move(readiness);
  collecting_ = collecting;
}

absl::StatusOr<std::unique_ptr<Service::Upkeep>> Service::Identify(
    Registrar* registrar, std::function<bool()> published) {
  if (!options_.tls_dir.empty())
    return FollowFolder(options_.tls_dir, *identity_);
  const auto restart = [this] {
    LOG(WARNING) << "the suite's authority was cut: starting again";
    restart_ = true;
    kill(getpid(), SIGTERM);
  };
  std::unique_ptr<Upkeep> upkeep = FollowAuthority(
      *this, registrar, {.on_cut = restart, .published = std::move(published)});
  for (absl::Status ready; !(ready = upkeep->ready()).ok();) {
    SetState(absl::UnavailableError(
                 absl::StrCat("waiting for a certificate: ", ready.message())),
             false);
    if (Signalled(kMoment))
      return absl::CancelledError("stopped while starting");
  }
  return upkeep;
}

absl::Status Service::Run(grpc::Service& rpcs,
                          const std::function<absl::Status()>& ready) {
  const absl::Cleanup stop_collecting = [this] {
    SetState(absl::UnavailableError("shutting down"), false);
  };
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  ABSL_RETURN_IF_ERROR(Listen(builder, options_.listen, *identity_, port));
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.RegisterService(&rpcs);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr || port == 0) {
    return absl::UnavailableError("cannot listen on " + options_.listen);
  }
  grpc::HealthCheckServiceInterface& health = *server->GetHealthCheckService();
  health.SetServingStatus(false);
  LOG(INFO) << "listening on " << options_.listen;

  bool serving = false;
  MemoryTrimmer trimmer;
  do {
    if (serving) {
      trimmer.Tick();
      continue;
    }
    const absl::Status status = ready();
    serving = status.ok();
    health.SetServingStatus(serving);
    SetState({status.code(), absl::StrCat("starting: ", status.message())},
             true);
  } while (!Signalled(serving ? absl::Seconds(1) : kMoment));

  LOG(INFO) << "shutting down";
  SetState(absl::UnavailableError("shutting down"), true);
  health.Shutdown();
  leaving_.request_stop();
  if (!restart_) absl::SleepFor(options_.shutdown_delay);
  draining_.request_stop();
  server->Shutdown(absl::ToChronoTime(absl::Now() + options_.shutdown_grace));
  executor_.Drain();
  return absl::OkStatus();
}

}  // namespace trimtab::serving
