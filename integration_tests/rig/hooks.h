#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "libs/kube/names.h"
#include "trimtab/certificates/v1/hooks.pb.h"

namespace grpc {
class Server;
}

namespace trimtab::rig {

// hooks.proto, served with mutual TLS as `account`. The functions run on gRPC's
// threads until this is destroyed.
class ScriptedHooks {
 public:
  struct Script {
    std::function<absl::StatusOr<std::string>(const std::string& certificate)>
        customize;
    // What it waits for; empty once converged.
    std::function<std::string(const certificates::v1::CheckConvergenceRequest&)>
        check;
  };

  ScriptedHooks(const kube::ServiceAccount& account, Script script);
  ~ScriptedHooks();

  // As a CertificateAuthority names it, in YAML.
  const std::string& reference() const { return reference_; }

 private:
  class Service;

  std::string reference_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace trimtab::rig
