#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apiextensions/fn/proto/v1/run_function.pb.h"
#include "integration_tests/rig/operator.h"

namespace trimtab::rig {

namespace fn = ::apiextensions::fn::proto::v1;

// Composes what the composite's spec spells out: a ConfigMap for each entry of
// `maps`, the objects in `objects`, the status `report`, and with `password` a
// Secret whose random content it publishes. What exists is ready.
absl::StatusOr<fn::RunFunctionResponse> Recite(
    const fn::RunFunctionRequest& request);

// A real gRPC composition function, on a Unix socket, that serves one version
// of the protocol.
class ScriptedFunction {
 public:
  using Script = std::function<absl::StatusOr<fn::RunFunctionResponse>(
      const fn::RunFunctionRequest&)>;

  explicit ScriptedFunction(const std::string& name,
                            const std::string& version = "v1");
  ~ScriptedFunction();

  void OnRun(Script script);
  const std::string& address() const { return address_; }

 private:
  class Service;

  const std::string address_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

// A running suite, and the claim Db of the composite XDb in a group of the
// test's own, with any spec and any status.
class ClaimsTest : public OperatorTest {
 protected:
  static constexpr char kDefinition[] =
      "CompositeResourceDefinition/xdbs.$N.example.org";

  ClaimsTest();
  void TearDown() override;

  // Each applies an object, with `spec` merged over the usual one.
  void DeclareKinds(const std::string& spec = "{}");
  void Compose(const std::string& name = "$N", const std::string& spec = "{}",
               const std::string& labels = "{}");

  // Both of those, and waits until the claim is offered.
  void Offer(const std::string& spec = "{}");

  void Claim(const std::string& name, const std::string& spec) const;
  void ReadyClaim(const std::string& name, const std::string& spec) const;

  // A reference to the claim's composite, by the claim's status.
  std::string CompositeOf(const std::string& claim) const;

  std::string Synced(const std::string& reference) const {
    return Condition(reference, "Synced");
  }

  std::string Controller(const std::string& role) const {
    return "suite." + role + ".xdbs." + name_ + ".example.org";
  }
  void ExpectBothAtRest() const;

  ScriptedFunction function_;
};

}  // namespace trimtab::rig
