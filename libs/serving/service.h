#pragma once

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
#include "libs/serving/metrics.h"

namespace grpc {
class Service;
}

namespace trimtab::serving {

// What every service takes.
struct ServiceOptions {
  void AddTo(Flags& flags);

  std::string listen = "[::]:9443";
  std::string http_listen = "0.0.0.0:8080";
  std::string tls_dir = "/var/run/trimtab/tls";
  std::string kubeconfig;
  std::string ns = "trimtab-system";
  std::string trust_domain = "cluster.local";
  absl::Duration review_period = absl::Seconds(10);
  absl::Duration shutdown_grace = absl::Seconds(10);
  bool verbose = false;
};

// What every service does: logs, Kubernetes credentials, TLS, authentication,
// health, reflection, metrics and shutdown.
class Service {
 public:
  // The whole of a `main`: parses `flags`, which fill `options`, and calls
  // `body`, which builds its parts and calls Run. Returns the exit code.
  static int Main(const std::string& name, int argc, char** argv, Flags& flags,
                  ServiceOptions& options,
                  const std::function<absl::Status(Service&)>& body);

  // Serves until SIGTERM or SIGINT. It is ready from the first time that
  // `ready` succeeds. When this returns, no handler or collector is running.
  absl::Status Run(grpc::Service& rpcs,
                   const std::function<absl::Status()>& ready);

  // Requested at the signal: long streams should end.
  std::stop_token draining() const { return draining_.get_token(); }

  // The SPIFFE ID of one of the suite's services, such as "gateway".
  std::string IdOf(const std::string& service) const;

  const ServiceOptions& options() const { return options_; }
  kube::Client& client() { return client_; }
  kube::Reviews& reviews() { return reviews_; }
  Executor& executor() { return executor_; }
  Metrics& metrics() { return metrics_; }
  Dispatcher& dispatcher() { return dispatcher_; }

 private:
  Service(ServiceOptions options, kube::Config config);

  const ServiceOptions options_;
  std::stop_source draining_;
  kube::Client client_;
  kube::Reviews reviews_;
  Metrics metrics_;
  Executor executor_;
  Dispatcher dispatcher_;
};

}  // namespace trimtab::serving
