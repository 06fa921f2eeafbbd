#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "libs/kube/client.h"
#include "libs/kube/reviews.h"
#include "libs/serving/dispatcher.h"
#include "libs/serving/executor.h"
#include "libs/serving/flags.h"
#include "libs/serving/http.h"
#include "libs/serving/identity.h"
#include "libs/serving/metrics.h"

namespace grpc {
class Service;
}

namespace trimtab::serving {

class Registrar;

// What every service takes.
struct ServiceOptions {
  void AddTo(Flags& flags);

  std::string listen = "[::]:9443";
  std::string http_listen = "0.0.0.0:8080";
  std::string metrics_listen;
  std::string certificates;
  std::string token_file = "/var/run/trimtab/token";
  std::string tls_dir;
  std::string kubeconfig;
  std::string ns = "trimtab-system";
  std::string trust_domain = "cluster.local";
  absl::Duration review_period = absl::Seconds(10);
  absl::Duration shutdown_delay;
  absl::Duration shutdown_grace = absl::Seconds(10);
  bool verbose = false;
};

// What every service does: logs, Kubernetes credentials, TLS, authentication,
// health, reflection, metrics and shutdown.
class Service {
 public:
  // The whole of a `main`: parses `flags`, which fill `options`, and calls
  // `body`, which builds its parts and calls Identify and Run. Returns the exit
  // code.
  static int Main(const std::string& name, int argc, char** argv, Flags& flags,
                  ServiceOptions& options,
                  const std::function<absl::Status(Service&)>& body);

  // Keeps identity() current for as long as the result lives.
  class Upkeep {
   public:
    virtual ~Upkeep() = default;
    virtual absl::Status ready() const = 0;
  };

  // Waits until identity() is complete: from --tls-dir if that is set, and
  // otherwise from `registrar` or the certificate service. Cancelled at a
  // signal. For `published`, see Enrolment.
  absl::StatusOr<std::unique_ptr<Upkeep>> Identify(
      Registrar* registrar = nullptr,
      std::function<bool()> published = [] { return true; });

  // Serves until SIGTERM or SIGINT. It is ready from the first time that
  // `ready` succeeds. When this returns, no handler or collector is running.
  absl::Status Run(grpc::Service& rpcs,
                   const std::function<absl::Status()>& ready);

  // Requested at the signal: clients should be told to go elsewhere.
  std::stop_token leaving() const { return leaving_.get_token(); }
  // Requested --shutdown-delay after that: long streams should end.
  std::stop_token draining() const { return draining_.get_token(); }

  // The SPIFFE ID of one of the suite's services, such as "gateway".
  std::string IdOf(const std::string& service) const;

  // HOST:PORT of its Service.
  std::string AddressOf(const std::string& service) const;
  std::string CertificatesAddress() const {
    return options_.certificates.empty() ? AddressOf("certificates")
                                         : options_.certificates;
  }

  const std::shared_ptr<Identity>& identity() const { return identity_; }
  const ServiceOptions& options() const { return options_; }
  kube::Client& client() { return client_; }
  kube::Reviews& reviews() { return reviews_; }
  Executor& executor() { return executor_; }
  Metrics& metrics() { return metrics_; }
  Dispatcher& dispatcher() { return dispatcher_; }

 private:
  Service(ServiceOptions options, kube::Config config);

  HttpServer::Reply Answer(std::string_view path, std::string_view token);
  HttpServer::Reply AnswerScrape(std::string_view path, std::string_view token);
  HttpServer::Reply RenderMetrics();
  void SetState(absl::Status readiness, bool collecting);

  const ServiceOptions options_;
  const std::shared_ptr<Identity> identity_ = std::make_shared<Identity>();
  std::atomic<bool> restart_ = false;
  std::stop_source leaving_;
  std::stop_source draining_;
  kube::Client client_;
  kube::Reviews reviews_;
  Metrics metrics_;
  Executor executor_;
  Dispatcher dispatcher_;

  absl::Mutex state_mutex_;
  absl::Status readiness_ ABSL_GUARDED_BY(state_mutex_) =
      absl::UnavailableError("starting");
  bool collecting_ ABSL_GUARDED_BY(state_mutex_) = false;
};

}  // namespace trimtab::serving
