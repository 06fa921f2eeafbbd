#include "integration_tests/rig/tap.h"

#include <grpcpp/server_builder.h>

#include <atomic>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"
#include "libs/serving/channel.h"
#include "trimtab/gateway/v1/gateway.grpc.pb.h"

namespace trimtab::rig {
namespace {

const kube::ServiceAccount kGateway = {sandbox::kSuiteNamespace,
                                       "trimtab-gateway"};

std::shared_ptr<serving::Identity> Identity() {
  return serving::Identity::FromFolder(
             TheSuite().MakeIdentity(kGateway).value())
      .value();
}

std::unique_ptr<grpc::ClientContext> Onward(const grpc::ServerContext& context,
                                            bool cancellable = true) {
  auto onward = cancellable ? grpc::ClientContext::FromServerContext(context)
                            : std::make_unique<grpc::ClientContext>();
  const grpc::string_ref token =
      context.client_metadata().find("authorization")->second;
  onward->AddMetadata("authorization", std::string(token.data(), token.size()));
  return onward;
}

std::string NextAddress() {
  static int count = 0;
  return AddressOf(absl::StrCat("tap-", ++count));
}

}  // namespace

class Tap::Service : public api::Gateway::Service {
 public:
  using Context = grpc::ServerContext;

  grpc::Status Watch(Context* context, const api::WatchRequest* request,
                     grpc::ServerWriter<api::WatchResponse>* writer) override {
    const auto onward = Onward(*context);
    const auto reader = stub_.Watch(onward.get(), *request);
    const auto free = [&] {
      return !held.contains(request->query().kind().kind());
    };
    for (api::WatchResponse message; reader->Read(&message);) {
      mutex.LockWhen(absl::Condition(&free));
      mutex.unlock();
      if (!writer->Write(message)) onward->TryCancel();
    }
    return reader->Finish();
  }

  grpc::Status Write(Context* context, const api::WriteRequest* request,
                     api::WriteResponse* response) override {
    ++writing;
    const absl::Cleanup done = [this] { --writing; };
    grpc::Status lost(grpc::StatusCode::UNAVAILABLE, "lost on the way");
    for (const api::Write& write : request->writes()) {
      mutex.lock();
      const auto [first, then] = hooks;
      mutex.unlock();
      const bool plain =
          write.dry_run() || write.kind().kind() == "Controller" ||
          write.kind().kind() == "MemberCluster" ||
          write.name().starts_with("trimtab-member-") ||
          absl::StrContains(write.body(), R"("kind":"Controller")");
      if (!plain && first && !first(write)) return lost;
      api::WriteRequest one;
      *one.mutable_act_as() = request->act_as();
      one.set_cluster(request->cluster());
      *one.add_writes() = write;
      api::WriteResponse result;
      if (grpc::Status status =
              stub_.Write(Onward(*context, false).get(), one, &result);
          !status.ok())
        return status;
      *response->add_results() = result.results(0);
      if (!plain && then && !then(write)) return lost;
    }
    return grpc::Status::OK;
  }

  grpc::Status Get(Context* context, const api::GetRequest* request,
                   api::GetResponse* response) override {
    return stub_.Get(Onward(*context).get(), *request, response);
  }
  grpc::Status List(Context* context, const api::ListRequest* request,
                    api::ListResponse* response) override {
    return stub_.List(Onward(*context).get(), *request, response);
  }
  grpc::Status Describe(Context* context, const api::DescribeRequest* request,
                        api::DescribeResponse* response) override {
    return stub_.Describe(Onward(*context).get(), *request, response);
  }

  grpc::Status Abandon(Context* context, const api::AbandonRequest* request,
                       api::AbandonResponse* response) override {
    return stub_.Abandon(Onward(*context).get(), *request, response);
  }

  grpc::Status Probe(Context* context, const api::ProbeRequest* request,
                     api::ProbeResponse* response) override {
    return stub_.Probe(Onward(*context).get(), *request, response);
  }
  grpc::Status Survey(Context* context, const api::SurveyRequest* request,
                      api::SurveyResponse* response) override {
    return stub_.Survey(Onward(*context).get(), *request, response);
  }

  absl::Mutex mutex;
  std::pair<Hook, Hook> hooks;
  std::set<std::string> held;
  std::atomic<bool> killed = false;
  std::atomic<int> writing = 0;

 private:
  api::Gateway::Stub stub_{
      serving::Dial({.address = AddressOf("gateway"),
                     .peer_id = kGateway.SpiffeId(sandbox::kTrustDomain),
                     .identity = Identity()})};
};

Tap::Tap() : address_(NextAddress()), service_(std::make_unique<Service>()) {
  grpc::ServerBuilder builder;
  int port = 0;
  CHECK_OK(serving::Listen(builder, address_, *Identity(), port));
  server_ = builder.RegisterService(service_.get()).BuildAndStart();
  CHECK(server_ != nullptr);
}

Tap::~Tap() {
  service_->mutex.lock();
  service_->held.clear();
  service_->mutex.unlock();
  server_->Shutdown(std::chrono::system_clock::now());
}

void Tap::SetHooks(Hook before, Hook after) {
  const absl::MutexLock lock(service_->mutex);
  service_->hooks = {std::move(before), std::move(after)};
}

void Tap::KillAt(const std::string& process, int nth, bool after) {
  service_->killed = false;
  const Hook hook = [=, this, count = std::make_shared<std::atomic<int>>(0)](
                        const api::Write&) {
    if (++*count != nth) return true;
    Kill(process);
    service_->killed = true;
    return false;
  };
  SetHooks(after ? nullptr : hook, after ? hook : nullptr);
}

void Tap::Disarm() {
  SetHooks(nullptr, nullptr);
  ASSERT_EVENTUALLY(service_->writing.load(), 0);
}

bool Tap::killed() const { return service_->killed; }

void Tap::SetHeld(const std::string& kind, bool held) {
  const absl::MutexLock lock(service_->mutex);
  if (held) {
    service_->held.insert(kind);
  } else {
    service_->held.erase(kind);
  }
}

}  // namespace trimtab::rig
