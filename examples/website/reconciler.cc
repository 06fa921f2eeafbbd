// Serves the Website reconciler on a Unix socket, which needs no TLS.
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <cstdlib>
#include <iostream>

#include "examples/website/website.h"
#include "trimtab/orchestrator/v1/reconciler.grpc.pb.h"

namespace {

namespace v1 = trimtab::orchestrator::v1;

class Service : public v1::Reconciler::Service {
  grpc::Status Reconcile(grpc::ServerContext*,
                         const v1::ReconcileRequest* request,
                         v1::ReconcileResponse* reply) override {
    const absl::Status status = trimtab::example::Website(*request, *reply);
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message())};
  }
};

}  // namespace

int main() {
  const char* listen = std::getenv(
      "TRIMTAB_LISTEN");  // NOLINT(concurrency-mt-unsafe): no thread yet.
  const std::string address = listen == nullptr ? "" : listen;
  if (!address.starts_with("unix:")) {
    std::cerr << "Set TRIMTAB_LISTEN to unix:PATH, as `trimtab run` does.\n";
    return 2;
  }
  Service service;
  const auto server =
      grpc::ServerBuilder()
          .AddListeningPort(address, grpc::InsecureServerCredentials())
          .RegisterService(&service)
          .BuildAndStart();
  if (server == nullptr) return 1;
  std::cerr << "listening on " << address << "\n";
  server->Wait();
}
