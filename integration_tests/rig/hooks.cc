#include "integration_tests/rig/hooks.h"

#include <grpcpp/server_builder.h>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"
#include "libs/serving/call.h"
#include "libs/serving/channel.h"
#include "trimtab/certificates/v1/hooks.grpc.pb.h"

namespace trimtab::rig {

namespace hooks = certificates::v1;

class ScriptedHooks::Service : public hooks::Hooks::Service {
 public:
  explicit Service(Script script) : script_(std::move(script)) {}

  grpc::Status Customize(grpc::ServerContext*,
                         const hooks::CustomizeRequest* request,
                         hooks::CustomizeResponse* response) override {
    const absl::StatusOr<std::string> patch =
        script_.customize(request->certificate());
    response->set_spec_patch(patch.value_or(""));
    return serving::ToGrpc(patch.status());
  }

  grpc::Status CheckConvergence(
      grpc::ServerContext*, const hooks::CheckConvergenceRequest* request,
      hooks::CheckConvergenceResponse* response) override {
    response->set_message(script_.check(*request));
    response->set_converged(response->message().empty());
    return grpc::Status::OK;
  }

 private:
  const Script script_;
};

ScriptedHooks::ScriptedHooks(const kube::ServiceAccount& account, Script script)
    : service_(std::make_unique<Service>(std::move(script))) {
  const std::string address =
      AddressOf(absl::StrCat(account.ns, "-", account.name));
  reference_ = absl::StrCat("{address: '", address,
                            "', serviceAccount: {namespace: ", account.ns,
                            ", name: ", account.name, "}}");
  grpc::ServerBuilder builder;
  int port = 0;
  CHECK_OK(serving::Listen(
      builder, address,
      *serving::Identity::FromFolder(TheSuite().MakeIdentity(account).value())
           .value(),
      port, sandbox::IdOf("certificates")));
  server_ = builder.RegisterService(service_.get()).BuildAndStart();
  CHECK(server_ != nullptr);
}

ScriptedHooks::~ScriptedHooks() {
  server_->Shutdown(std::chrono::system_clock::now());
}

}  // namespace trimtab::rig
