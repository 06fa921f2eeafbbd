#include "integration_tests/rig/operator.h"

#include <google/protobuf/util/json_util.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <atomic>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/rpc.h"
#include "libs/serving/call.h"
#include "libs/serving/channel.h"
#include "trimtab/orchestrator/v1/reconciler.grpc.pb.h"

namespace trimtab::rig {

absl::StatusOr<v1::ReconcileResponse> Mirror(
    const v1::ReconcileRequest& request) {
  json::Value spec =
      json::ObjectAt(json::Parse(request.parent()).value(), {"spec"});
  const auto to_text = [](json::Value& holder, std::string_view member) {
    if (json::At(holder, {member}).is_object()) {
      json::Ensure(holder, {member}) =
          json::Serialize(json::At(holder, {member}));
    }
  };
  to_text(spec, "status");
  for (const auto& [list, member] :
       {std::pair{"children", "object"}, {"patches", "mergePatch"}}) {
    if (!json::At(spec, {list}).is_array()) continue;
    for (json::Value& each : json::Ensure(spec, {list}).get_array())
      to_text(each, member);
  }
  spec.get_object().emplace("complete", true);
  v1::ReconcileResponse reply;
  ABSL_RETURN_IF_ERROR(google::protobuf::util::JsonStringToMessage(
      json::Serialize(spec), &reply, {.ignore_unknown_fields = true}));
  return reply;
}

class ScriptedReconciler::Service : public v1::Reconciler::Service {
 public:
  grpc::Status Reconcile(grpc::ServerContext*,
                         const v1::ReconcileRequest* request,
                         v1::ReconcileResponse* response) override {
    ++reconciles;
    return Answer(reconcile, *request, *response);
  }

  grpc::Status Finalize(grpc::ServerContext*,
                        const v1::FinalizeRequest* request,
                        v1::FinalizeResponse* response) override {
    ++finalizes;
    return Answer(finalize, *request, *response);
  }

  // The account that the parent's spec names.
  grpc::Status Delegate(grpc::ServerContext*,
                        const v1::DelegateRequest* request,
                        v1::DelegateResponse* response) override {
    const json::Value parent = json::Parse(request->parent()).value();
    const json::Value& account = json::At(parent, {"spec", "account"});
    if (account.is_null()) return grpc::Status::OK;
    response->mutable_account()->set_namespace_(
        json::StringAt(account, {"namespace"}));
    response->mutable_account()->set_name(json::StringAt(account, {"name"}));
    return grpc::Status::OK;
  }

  absl::Mutex mutex;
  ReconcileScript reconcile = Mirror;
  FinalizeScript finalize = [](const v1::FinalizeRequest&) {
    v1::FinalizeResponse reply;
    reply.set_done(true);
    return reply;
  };
  std::atomic<int> reconciles = 0;
  std::atomic<int> finalizes = 0;

 private:
  grpc::Status Answer(const auto& shared_script, const auto& request,
                      auto& response) {
    mutex.lock();
    const auto script = shared_script;
    mutex.unlock();
    auto reply = script(request);
    if (reply.ok()) response = std::move(*reply);
    return serving::ToGrpc(reply.status());
  }
};

ScriptedReconciler::ScriptedReconciler(const std::string& name,
                                       const std::string& tls_dir)
    : service_(std::make_unique<Service>()) {
  grpc::ServerBuilder builder;
  int port = 0;
  if (tls_dir.empty()) {
    // Not in the test's own folder, whose path is too long for a socket.
    address_ =
        absl::StrCat("unix:/tmp/trimtab-", TheFolder().host(), "-", name);
    builder.AddListeningPort(address_, grpc::InsecureServerCredentials());
  } else {
    address_ = AddressOf(name);
    CHECK_OK(serving::Listen(builder, address_,
                             *serving::Identity::FromFolder(tls_dir).value(),
                             port));
  }
  builder.SetMaxReceiveMessageSize(-1)
      .SetMaxSendMessageSize(-1)
      .RegisterService(service_.get());
  server_ = builder.BuildAndStart();
  CHECK(server_ != nullptr);
}

ScriptedReconciler::~ScriptedReconciler() {
  server_->Shutdown(std::chrono::system_clock::now());
}

void ScriptedReconciler::OnReconcile(ReconcileScript script) {
  const absl::MutexLock lock(service_->mutex);
  service_->reconcile = std::move(script);
}

void ScriptedReconciler::OnFinalize(FinalizeScript script) {
  const absl::MutexLock lock(service_->mutex);
  service_->finalize = std::move(script);
}

int ScriptedReconciler::reconciles() const { return service_->reconciles; }
int ScriptedReconciler::finalizes() const { return service_->finalizes; }

OperatorTest::OperatorTest()
    : reconciler_(name_),
      account_(Grant("operator",
                     "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]",
                     true)) {
  for (const char* service : {"gateway", "orchestrator"}) {
    if (!TheFolder().Find(service).Running()) StartService({service});
  }
}

void OperatorTest::TearDown() {
  WorldTest::TearDown();
  if (!Exists("Controller/$N")) return;
  // Left running, it would write during other tests.
  Patch("Controller/$N",
        "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  if (TheFolder().Find("orchestrator").Running() &&
      Field("Controller/$N", "/spec/class") == "default") {
    ASSERT_EVENTUALLY(Ready("Controller/$N"),
                      ::testing::StartsWith("Unknown Paused"));
  }
}

void OperatorTest::Declare(const std::string& spec) {
  json::Value controller = Yaml(R"(
kind: Controller
metadata: {name: $N}
spec:
  parent: {apiVersion: test.trimtab.io/v1, kind: Widget, labelSelector: test=$N}
  children: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: v1, kind: Secret}]
  serviceAccount: {namespace: $N, name: operator}
)");
  json::Ensure(controller, {"spec", "reconciler", "address"}) =
      reconciler_.address();
  json::MergePatch(json::Ensure(controller, {"spec"}), Yaml(spec));
  ASSERT_OK(TryApply(controller));
}

void OperatorTest::Operate(const std::string& spec) {
  Declare(spec);
  ASSERT_EVENTUALLY(Ready("Controller/$N"), ::testing::StartsWith("True"));
}

json::Value OperatorTest::MakeWidget(const std::string& name,
                                     const std::string& spec) const {
  json::Value widget =
      Yaml(absl::StrCat("{kind: Widget, metadata: {name: '", name,
                        "', labels: {test: $N}}, spec: ", spec, "}"));
  // An apply that empties the spec would turn it into null.
  json::Ensure(widget, {"spec", "filler"}) = true;
  return widget;
}

void OperatorTest::Widget(const std::string& name,
                          const std::string& spec) const {
  ASSERT_OK(TryApply(MakeWidget(name, spec)));
}

void OperatorTest::ReadyWidget(const std::string& name,
                               const std::string& spec) const {
  Widget(name, spec);
  ASSERT_EVENTUALLY(Ready("Widget/" + name), ::testing::StartsWith("True"));
}

void OperatorTest::ExpectRest() const {
  AwaitRest(name_);
  const Audit audit;
  AwaitRest(name_);
  EXPECT_THAT(audit.Writes(), ::testing::IsEmpty());
}

std::string OperatorTest::Map(const std::string& name, const std::string& data,
                              const std::string& more) {
  return absl::StrCat(
      "{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: ", name,
      "}, data: ", data, "}", more.empty() ? "" : ", ", more, "}");
}

}  // namespace trimtab::rig
