#include "integration_tests/rig/admission.h"

#include <grpcpp/server_builder.h>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/serving/call.h"
#include "libs/serving/channel.h"
#include "trimtab/admission/v1/handler.grpc.pb.h"

namespace trimtab::rig {

review::ReviewResponse Allow(const json::Value& object, bool complete) {
  review::ReviewResponse reply;
  reply.set_verdict(review::ReviewResponse::VERDICT_ALLOW);
  if (!object.is_null()) reply.set_object(json::Serialize(object));
  reply.set_complete(complete);
  return reply;
}

review::ReviewResponse Deny(const std::string& message) {
  review::ReviewResponse reply;
  reply.set_verdict(review::ReviewResponse::VERDICT_DENY);
  reply.set_message(message);
  return reply;
}

class ScriptedHandler::Service : public review::Handler::Service {
 public:
  explicit Service(Script script) : script_(std::move(script)) {}

  grpc::Status Review(grpc::ServerContext*,
                      const review::ReviewRequest* request,
                      review::ReviewResponse* response) override {
    mutex.lock();
    requests.push_back(*request);
    mutex.unlock();
    const auto reply = script_(*request);
    if (reply.ok()) *response = *reply;
    return serving::ToGrpc(reply.status());
  }

  absl::Mutex mutex;
  std::vector<review::ReviewRequest> requests;

 private:
  const Script script_;
};

ScriptedHandler::ScriptedHandler(const std::string& name, Script script)
    : name_(name), service_(std::make_unique<Service>(std::move(script))) {
  const auto identity = serving::Identity::FromFolder(
                            TheSuite().MakeIdentity({"handlers", name}).value())
                            .value();
  grpc::ServerBuilder builder;
  int port = 0;
  CHECK_OK(serving::Listen(builder, AddressOf(name), *identity, port,
                           sandbox::IdOf("admission")));
  server_ = builder.RegisterService(service_.get()).BuildAndStart();
  CHECK(server_ != nullptr);
}

ScriptedHandler::~ScriptedHandler() {
  server_->Shutdown(std::chrono::system_clock::now());
}

std::vector<review::ReviewRequest> ScriptedHandler::requests() const {
  const absl::MutexLock lock(service_->mutex);
  return service_->requests;
}

void AdmissionFixture::TearDown() {
  CertificateFixture::TearDown();
  for (const std::string& name : hooks_)
    Send(Admin(), WriteOf(api::Write::VERB_DELETE, "AdmissionHook/" + name))
        .IgnoreError();
}

json::Value AdmissionFixture::MakeHook(const std::string& handler,
                                       const std::string& spec) {
  hooks_.push_back(handler);
  json::Value hook = Yaml(absl::StrReplaceAll(
      R"({kind: AdmissionHook, metadata: {name: HANDLER}, spec: {
      type: Validating, rules: [{apiGroups: [''], resources: [configmaps]}], timeoutSeconds: 30,
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}},
      handler: {address: 'ADDRESS'}, serviceAccount: {namespace: handlers, name: HANDLER}}})",
      {{"HANDLER", handler}, {"ADDRESS", AddressOf(handler)}}));
  json::MergePatch(json::Ensure(hook, {"spec"}), Yaml(spec));
  return hook;
}

void AdmissionFixture::ReadyHook(const std::string& handler,
                                 const std::string& spec) {
  ASSERT_OK(TryApply(MakeHook(handler, spec)));
  ASSERT_EVENTUALLY(Ready("AdmissionHook/" + handler),
                    ::testing::StartsWith("True"));
}

absl::StatusOr<json::Value> AdmissionFixture::Submit(
    const std::string& reference, const std::string& yaml, bool dry_run) const {
  api::Write write = WriteOf(api::Write::VERB_APPLY, reference, yaml);
  write.set_dry_run(dry_run);
  ABSL_ASSIGN_OR_RETURN(const std::string text, Send(Admin(), write));
  return json::Parse(text);
}

std::string AdmissionFixture::Kubectl(std::vector<std::string> arguments,
                                      const std::string& input) const {
  arguments.insert(
      arguments.begin(),
      {"kubectl", "--kubeconfig=" + TheSuite().plane().kubeconfig(),
       "--cache-dir=" + TheFolder().Path("kubectl-cache"),
       "--namespace=" + name_});
  const os::Outcome outcome = os::Run({std::move(arguments)}, input).value();
  return outcome.output + outcome.error;
}

std::string AdmissionFixture::PathOf(const std::string& hook) const {
  const std::string url =
      Field("ValidatingWebhookConfiguration/trimtab-" + hook,
            "/webhooks/0/clientConfig/url");
  return url.substr(std::min(url.size(), url.find('/', 8)));
}

}  // namespace trimtab::rig
