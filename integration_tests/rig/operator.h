#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "integration_tests/rig/world.h"
#include "trimtab/orchestrator/v1/reconciler.pb.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace trimtab::rig {

namespace v1 = ::trimtab::orchestrator::v1;

// The reply that a parent spells out in its own spec, as protobuf's JSON,
// except that objects and the status are given in place. `complete` defaults to
// true.
absl::StatusOr<v1::ReconcileResponse> Mirror(
    const v1::ReconcileRequest& request);

// A real gRPC reconciler whose answers a test can change at any time.
class ScriptedReconciler {
 public:
  using ReconcileScript = std::function<absl::StatusOr<v1::ReconcileResponse>(
      const v1::ReconcileRequest&)>;
  using FinalizeScript = std::function<absl::StatusOr<v1::FinalizeResponse>(
      const v1::FinalizeRequest&)>;

  // It answers with Mirror, and "done". With a `tls_dir` it listens on TCP;
  // otherwise on a Unix socket.
  explicit ScriptedReconciler(const std::string& name,
                              const std::string& tls_dir = "");
  ~ScriptedReconciler();

  void OnReconcile(ReconcileScript script);
  void OnFinalize(FinalizeScript script);

  const std::string& address() const { return address_; }
  int reconciles() const;
  int finalizes() const;

 private:
  class Service;

  std::string address_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

// A running suite, and a Controller named as the test for the Widgets of its
// namespace that `Widget` makes.
class OperatorTest : public WorldTest {
 protected:
  OperatorTest();
  void TearDown() override;

  // Applies the Controller, with `spec` merged over the usual one.
  void Declare(const std::string& spec = "{}");
  // The same, and waits until it runs.
  void Operate(const std::string& spec = "{}");

  json::Value MakeWidget(const std::string& name,
                         const std::string& spec) const;
  void Widget(const std::string& name, const std::string& spec) const;
  // The same, and waits until it is ready.
  void ReadyWidget(const std::string& name, const std::string& spec) const;

  // Once it has settled, another pass over every parent must write nothing.
  void ExpectRest() const;

  // YAML for a child that is a ConfigMap; `more` adds the child's other fields.
  static std::string Map(const std::string& name,
                         const std::string& data = "{}",
                         const std::string& more = "");

  // For what a script refers to: it may be called until the fixture goes.
  template <typename T, typename... Arguments>
  T& Lasting(Arguments... arguments) {
    return *static_cast<T*>(
        lasting_.emplace_back(std::make_shared<T>(arguments...)).get());
  }

  std::vector<std::shared_ptr<void>> lasting_;
  ScriptedReconciler reconciler_;
  const kube::ServiceAccount account_;
};

}  // namespace trimtab::rig
