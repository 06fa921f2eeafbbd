// The fixture for tests of the admission service.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "integration_tests/rig/certificates.h"
#include "trimtab/admission/v1/handler.pb.h"

namespace grpc {
class Server;
}

namespace trimtab::rig {

namespace review = admission::v1;

review::ReviewResponse Allow(const json::Value& object = nullptr,
                             bool complete = true);
review::ReviewResponse Deny(const std::string& message);

// handler.proto, served with mutual TLS as the account handlers/NAME.
class ScriptedHandler {
 public:
  // It runs on gRPC's threads, until the handler is destroyed.
  using Script = std::function<absl::StatusOr<review::ReviewResponse>(
      const review::ReviewRequest&)>;

  ScriptedHandler(const std::string& name, Script script);
  ~ScriptedHandler();

  const std::string& name() const { return name_; }
  std::vector<review::ReviewRequest> requests() const;

 private:
  class Service;

  const std::string name_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

class AdmissionFixture : public CertificateFixture {
 protected:
  // Deletes the test's hooks.
  void TearDown() override;

  // By default it validates ConfigMaps in the test's namespace, and has the
  // handler's name. `spec` is merged into that.
  json::Value MakeHook(const std::string& handler,
                       const std::string& spec = "{}");
  void ReadyHook(const std::string& handler, const std::string& spec = "{}");

  // Applies an object, and returns what is stored or, in a dry run, would be.
  absl::StatusOr<json::Value> Submit(const std::string& reference,
                                     const std::string& yaml = "",
                                     bool dry_run = false) const;
  // What kubectl prints, warnings and errors included.
  std::string Kubectl(std::vector<std::string> arguments,
                      const std::string& input = "") const;

  // The URL's path in a validating hook's registration.
  std::string PathOf(const std::string& hook) const;

 private:
  std::vector<std::string> hooks_;
};

}  // namespace trimtab::rig
