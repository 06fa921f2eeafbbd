#include "integration_tests/rig/claims.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/support/method_handler.h>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/rpc.h"
#include "libs/claims/structs.h"
#include "libs/serving/call.h"

namespace trimtab::rig {

absl::StatusOr<fn::RunFunctionResponse> Recite(
    const fn::RunFunctionRequest& request) {
  const json::Value spec = json::At(
      claims::FromStruct(request.observed().composite().resource()).value(),
      {"spec"});
  fn::RunFunctionResponse response;
  fn::State& desired = *response.mutable_desired() = request.desired();
  const auto& observed = request.observed().resources();
  const auto want = [&](const std::string& name, const json::Value& object) {
    fn::Resource& resource = (*desired.mutable_resources())[name];
    claims::ToStruct(object, *resource.mutable_resource());
    if (observed.contains(name)) resource.set_ready(fn::READY_TRUE);
  };
  for (const auto& [name, data] : json::ObjectAt(spec, {"maps"}))
    want(name, {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"data", data}});
  for (const auto& [name, object] : json::ObjectAt(spec, {"objects"}))
    want(name, object);
  fn::Resource& composite = *desired.mutable_composite();
  claims::ToStruct(json::Object{{"status", json::ObjectAt(spec, {"report"})}},
                   *composite.mutable_resource());

  if (!json::BoolAt(spec, {"password"})) return response;
  std::string password = os::RandomHex(16);
  if (observed.contains("password")) {
    absl::Base64Unescape(
        json::StringAt(
            claims::FromStruct(observed.at("password").resource()).value(),
            {"data", "password"}),
        &password);
    (*composite.mutable_connection_details())["password"] = password;
    (*composite.mutable_connection_details())["user"] = "admin";
  }
  want("password", {{"apiVersion", "v1"},
                    {"kind", "Secret"},
                    {"stringData", json::Object{{"password", password}}}});
  return response;
}

// By hand, since no generated service has the older name.
class ScriptedFunction::Service : public grpc::Service {
 public:
  explicit Service(const std::string& version)
      : method_(absl::StrCat("/apiextensions.fn.proto.", version,
                             ".FunctionRunnerService/RunFunction")) {
    AddMethod(new grpc::internal::RpcServiceMethod(
        method_.c_str(), grpc::internal::RpcMethod::NORMAL_RPC,
        new grpc::internal::RpcMethodHandler<Service, fn::RunFunctionRequest,
                                             fn::RunFunctionResponse>(
            std::mem_fn(&Service::Run), this)));
  }

  absl::Mutex mutex;
  Script script = Recite;

 private:
  grpc::Status Run(grpc::ServerContext*, const fn::RunFunctionRequest* request,
                   fn::RunFunctionResponse* response) {
    mutex.lock();
    const Script current = script;
    mutex.unlock();
    auto reply = current(*request);
    if (reply.ok()) *response = *reply;
    return serving::ToGrpc(reply.status());
  }

  const std::string method_;
};

ScriptedFunction::ScriptedFunction(const std::string& name,
                                   const std::string& version)
    : address_(absl::StrCat("unix:/tmp/trimtab-", TheFolder().host(), "-", name,
                            "-", version)),
      service_(std::make_unique<Service>(version)),
      server_(grpc::ServerBuilder()
                  .AddListeningPort(address_, grpc::InsecureServerCredentials())
                  .RegisterService(service_.get())
                  .BuildAndStart()) {
  CHECK(server_ != nullptr);
}

ScriptedFunction::~ScriptedFunction() {
  server_->Shutdown(std::chrono::system_clock::now());
}

void ScriptedFunction::OnRun(Script script) {
  const absl::MutexLock lock(service_->mutex);
  service_->script = std::move(script);
}

ClaimsTest::ClaimsTest() : function_(name_) {
  for (const char* kind : {"Db", "XDb"})
    NameKind(kind, name_ + ".example.org/v1");
}

void ClaimsTest::TearDown() {
  OperatorTest::TearDown();
  if (!Exists(kDefinition)) return;
  // Left running, its controllers would write during other tests.
  Patch(kDefinition, "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  ASSERT_EVENTUALLY(Ready(kDefinition),
                    ::testing::StartsWith("Unknown Paused"));
}

void ClaimsTest::DeclareKinds(const std::string& spec) {
  json::Value definition = Yaml(R"(
kind: CompositeResourceDefinition
metadata: {name: xdbs.$N.example.org}
spec:
  group: $N.example.org
  names: {kind: XDb, plural: xdbs}
  claimNames: {kind: Db, plural: dbs}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          properties:
            spec: {x-kubernetes-preserve-unknown-fields: true}
            status: {x-kubernetes-preserve-unknown-fields: true}
)");
  json::MergePatch(json::Ensure(definition, {"spec"}), Yaml(spec));
  ASSERT_OK(TryApply(definition));
}

void ClaimsTest::Compose(const std::string& name, const std::string& spec,
                         const std::string& labels) {
  json::Value composition = Yaml(absl::StrCat(
      "{kind: Composition, metadata: {name: ", name, ", labels: ", labels, R"(},
  spec: {compositeTypeRef: {apiVersion: $N.example.org/v1, kind: XDb},
    serviceAccount: {namespace: $N, name: operator},
    pipeline: [{step: recite, function: {address: ')",
      function_.address(), "'}}]}}"));
  json::MergePatch(json::Ensure(composition, {"spec"}), Yaml(spec));
  ASSERT_OK(TryApply(composition));
}

void ClaimsTest::Offer(const std::string& spec) {
  DeclareKinds(spec);
  Compose();
  ASSERT_EVENTUALLY(Ready(kDefinition), ::testing::StartsWith("True"));
}

void ClaimsTest::Claim(const std::string& name, const std::string& spec) const {
  Apply(absl::StrCat("{kind: Db, metadata: {name: ", name, "}, spec: ", spec,
                     "}"));
}

void ClaimsTest::ReadyClaim(const std::string& name,
                            const std::string& spec) const {
  Claim(name, spec);
  ASSERT_EVENTUALLY(Ready("Db/" + name), ::testing::StartsWith("True"));
}

std::string ClaimsTest::CompositeOf(const std::string& claim) const {
  return "XDb/" + Field("Db/" + claim, "/status/resourceRef/name");
}

void ClaimsTest::ExpectBothAtRest() const {
  const auto await = [&] {
    for (const std::string& controller :
         {Controller("composite"), Controller("claim"), std::string("claims")})
      AwaitRest(controller);
  };
  await();
  const Audit audit;
  await();
  EXPECT_THAT(audit.Writes(), ::testing::IsEmpty());
}

}  // namespace trimtab::rig
