#include "services/certificates/rpcs.h"

#include "absl/status/status_macros.h"
#include "libs/serving/stream.h"
#include "services/certificates/validation.h"
#include "trimtab/certificates/v1/certificates.grpc.pb.h"

namespace trimtab::certificates {
namespace {

using Call = grpc::CallbackServerContext;
using serving::Caller;

absl::Status May(serving::Service& service, const kube::ServiceAccount& caller,
                 const char* verb, const std::string& authority) {
  if (!kube::IsDnsLabel(authority))
    return absl::InvalidArgumentError(
        "authority is the name of a CertificateAuthority");
  return service.reviews().Authorize(caller,
                                     {.verb = verb,
                                      .group = "trimtab.io",
                                      .resource = "certificateauthorities",
                                      .name = authority});
}

class BundleStream : public serving::Stream<v1::WatchBundleResponse> {
 public:
  BundleStream(serving::Service& service, Desk& desk, Keyring& keyring,
               std::string token, std::string authority)
      : Stream(service, "WatchBundle"),
        desk_(desk),
        keyring_(keyring),
        token_(std::move(token)),
        authority_(std::move(authority)) {}

 private:
  absl::StatusOr<absl::Duration> Review() override {
    ABSL_ASSIGN_OR_RETURN(const kube::ServiceAccount caller,
                          service_.dispatcher().Authenticate(token_));
    ABSL_RETURN_IF_ERROR(May(service_, caller, "follow", authority_));
    ABSL_RETURN_IF_ERROR(desk_.Find(authority_, 0, stop()).status());
    if (!std::exchange(listening_, true)) {
      Keep(keyring_.Listen([this](const std::string& name) {
        if (name == authority_) Pump();
      }));
    }
    return service_.options().review_period;
  }

  bool Next(v1::WatchBundleResponse& message) override
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const AuthorityPtr authority =
        admitted_ ? keyring_.Cached(authority_) : nullptr;
    if (authority == nullptr || !authority->signing.ok()) return false;
    *message.mutable_bundle() = BundleOf(*authority->signing);
    std::string news = message.SerializeAsString();
    return std::exchange(sent_, news) != news;
  }

  void Close() override { Keep(nullptr); }

  // Whichever subscription is left over goes outside the lock, since it waits
  // for a running Pump.
  void Keep(Keyring::Subscription subscription) {
    const absl::MutexLock lock(mutex_);
    admitted_ = true;
    if (subscription == nullptr || !end_) subscription_.swap(subscription);
  }

  Desk& desk_;
  Keyring& keyring_;
  const std::string token_;
  const std::string authority_;
  bool listening_ = false;  // For Review alone.
  bool admitted_ ABSL_GUARDED_BY(mutex_) = false;
  std::string sent_ ABSL_GUARDED_BY(mutex_);
  Keyring::Subscription subscription_ ABSL_GUARDED_BY(mutex_);
};

class Rpcs : public v1::Certificates::CallbackService {
 public:
  Rpcs(serving::Service& service, const Context& context, Desk& desk)
      : service_(service), context_(context), desk_(desk) {}

  grpc::ServerUnaryReactor* Issue(Call* call, const v1::IssueRequest* request,
                                  v1::IssueResponse* response) override {
    return service_.dispatcher().Unary(
        call, "Issue", request, response,
        [=, this](const Caller& caller) -> absl::StatusOr<v1::IssueResponse> {
          ABSL_RETURN_IF_ERROR(
              May(service_, caller.account, "issue", request->authority()));
          return desk_.Issue(caller.account, *request, caller.stop);
        });
  }

  grpc::ServerWriteReactor<v1::WatchBundleResponse>* WatchBundle(
      Call* call, const v1::WatchBundleRequest* request) override {
    return std::make_shared<BundleStream>(service_, desk_, context_.keyring,
                                          serving::Dispatcher::TokenOf(*call),
                                          request->authority())
        ->Start();
  }

  grpc::ServerUnaryReactor* Acknowledge(
      Call* call, const v1::AcknowledgeRequest* request,
      v1::AcknowledgeResponse* response) override {
    return service_.dispatcher().Unary(
        call, "Acknowledge", request, response,
        [=, this](
            const Caller& caller) -> absl::StatusOr<v1::AcknowledgeResponse> {
          ABSL_RETURN_IF_ERROR(
              May(service_, caller.account, "follow", request->authority()));
          absl::Status holds =
              May(service_, caller.account, "hold", request->authority());
          if (!holds.ok() && !absl::IsPermissionDenied(holds)) return holds;
          return desk_.Acknowledge(caller.account, holds.ok(), *request,
                                   caller.stop);
        });
  }

  grpc::ServerUnaryReactor* Rotate(Call* call, const v1::RotateRequest* request,
                                   v1::RotateResponse* response) override {
    return service_.dispatcher().Unary(
        call, "Rotate", request, response,
        [=, this](const Caller& caller) -> absl::StatusOr<v1::RotateResponse> {
          ABSL_RETURN_IF_ERROR(
              May(service_, caller.account, "rotate", request->authority()));
          return desk_.Rotate(*request, caller.stop);
        });
  }

  grpc::ServerUnaryReactor* Validate(Call* call,
                                     const v1::ValidateRequest* request,
                                     v1::ValidateResponse* response) override {
    return service_.dispatcher().Unary(
        call, "Validate", request, response,
        [=,
         this](const Caller& caller) -> absl::StatusOr<v1::ValidateResponse> {
          ABSL_RETURN_IF_ERROR(service_.reviews().Authorize(
              caller.account, {.verb = "validate",
                               .group = "trimtab.io",
                               .resource = "certificateauthorities"}));
          return certificates::Validate(context_, desk_, *request, caller.stop);
        });
  }

 private:
  serving::Service& service_;
  const Context& context_;
  Desk& desk_;
};

}  // namespace

absl::Status Serve(serving::Service& service, const Context& context,
                   Desk& desk) {
  Rpcs rpcs(service, context, desk);
  return service.Run(rpcs, [&] { return context.keyring.synced(); });
}

}  // namespace trimtab::certificates
