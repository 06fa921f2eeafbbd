#include "libs/serving/service.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/os/process.h"
#include "libs/serving/channel.h"
#include "libs/serving/http.h"
#include "libs/serving/logging.h"
#include "libs/serving/memory.h"

namespace trimtab::serving {
namespace {

constexpr int kMaxHandlerThreads = 1024;

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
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
  flags.Add("--tls-dir", tls_dir,
            "Folder with tls.crt, tls.key and ca.crt; they may be replaced");
  flags.Add("--kubeconfig", kubeconfig,
            "Default: $KUBECONFIG, ~/.kube/config, or the pod's account");
  flags.Add("--namespace", ns, "The suite's namespace");
  flags.Add("--trust-domain", trust_domain, "The trust domain of SPIFFE IDs");
  flags.Add("--review-period", review_period,
            "How long a token or access review holds; at most 15s. Revoking a "
            "right closes streams within twice this");
  flags.Add("--shutdown-grace", shutdown_grace,
            "How long calls may take to finish after SIGTERM");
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

  const absl::Status status = [&]() -> absl::Status {
    if (options.review_period > absl::Seconds(15)) {
      return absl::InvalidArgumentError("--review-period is at most 15s");
    }
    ABSL_ASSIGN_OR_RETURN(kube::Config config,
                          kube::LoadConfig({.kubeconfig = options.kubeconfig}));
    Service service(options, std::move(config));
    return body(service);
  }();
  if (!status.ok()) LOG(ERROR) << status.message();
  return status.ok() ? 0 : 1;
}

Service::Service(ServiceOptions options, kube::Config config)
    : options_(std::move(options)),
      client_(std::move(config)),
      reviews_(client_, options_.review_period),
      executor_(kMaxHandlerThreads),
      dispatcher_(reviews_, executor_, metrics_) {
  metrics_.Add(CollectProcess);
}

std::string Service::IdOf(const std::string& service) const {
  return kube::ServiceAccount{options_.ns, "trimtab-" + service}.SpiffeId(
      options_.trust_domain);
}

absl::Status Service::Run(grpc::Service& rpcs,
                          const std::function<absl::Status()>& ready) {
  std::atomic<bool> serving = false;
  const auto answer = [&](std::string_view path) -> HttpServer::Reply {
    if (path == "/metrics") return {200, metrics_.Render()};
    if (path == "/healthz" || (path == "/readyz" && serving))
      return {200, "ok\n"};
    if (path != "/readyz") return {404, "try /healthz, /readyz or /metrics\n"};
    if (draining_.stop_requested()) return {503, "shutting down\n"};
    return {503, absl::StrCat("starting: ", ready().message(), "\n")};
  };
  ABSL_ASSIGN_OR_RETURN(const auto http,
                        HttpServer::Start(options_.http_listen, answer));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  ABSL_RETURN_IF_ERROR(
      Listen(builder, options_.listen, options_.tls_dir, port));
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.RegisterService(&rpcs);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr || port == 0) {
    return absl::UnavailableError("cannot listen on " + options_.listen);
  }
  grpc::HealthCheckServiceInterface& health = *server->GetHealthCheckService();
  health.SetServingStatus(false);
  LOG(INFO) << "listening on " << options_.listen;

  const sigset_t signals = StopSignals();
  const timespec moment = absl::ToTimespec(absl::Milliseconds(10));
  const timespec second = absl::ToTimespec(absl::Seconds(1));
  MemoryTrimmer trimmer;
  do {
    if (serving) trimmer.Tick();
    if (!serving && ready().ok()) {
      health.SetServingStatus(true);
      serving = true;
    }
  } while (sigtimedwait(&signals, nullptr, serving ? &second : &moment) < 0);

  LOG(INFO) << "shutting down";
  serving = false;
  health.Shutdown();
  draining_.request_stop();
  server->Shutdown(absl::ToChronoTime(absl::Now() + options_.shutdown_grace));
  executor_.Drain();
  return absl::OkStatus();
}

}  // namespace trimtab::serving
