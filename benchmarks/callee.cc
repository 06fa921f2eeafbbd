#include "benchmarks/callee.h"

#include <grpcpp/server_builder.h>

#include <iostream>

#include "absl/status/status_macros.h"
#include "libs/os/file.h"
#include "libs/serving/channel.h"

namespace trimtab::bench {
namespace {

absl::Status Serve(grpc::Service& service, const std::string& caller) {
  const std::string address = os::Environment("TRIMTAB_LISTEN");
  ABSL_ASSIGN_OR_RETURN(
      const auto identity,
      serving::Identity::FromFolder(os::Environment("TRIMTAB_TLS_DIR")));
  grpc::ServerBuilder builder;
  int port = 0;
  ABSL_RETURN_IF_ERROR(serving::Listen(
      builder, address, *identity, port,
      "spiffe://cluster.local/ns/trimtab-system/sa/trimtab-" + caller));
  const auto server = builder.RegisterService(&service).BuildAndStart();
  if (server == nullptr)
    return absl::UnavailableError("cannot listen on " + address);
  std::cerr << "listening on " << address << "\n";
  server->Wait();
  return absl::OkStatus();
}

}  // namespace

int ServeCallee(grpc::Service& service, const std::string& caller) {
  std::cerr << Serve(service, caller) << "\n";
  return 1;
}

}  // namespace trimtab::bench
