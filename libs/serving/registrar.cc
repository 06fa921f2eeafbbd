#include "libs/serving/registrar.h"

#include <atomic>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/serving/call.h"
#include "trimtab/certificates/v1/certificates.grpc.pb.h"

namespace trimtab::serving {
namespace {

using Stub = certs::Certificates::Stub;

class Remote : public Registrar {
 public:
  Remote(RegistrarAddress where, kube::Client& client)
      : where_(std::move(where)),
        client_(client),
        stub_(Dial({.address = where_.address,
                    .peer_id = where_.peer_id,
                    .identity = trust_})) {}

  absl::StatusOr<certs::IssueResponse> Issue(
      const certs::IssueRequest& request,
      const std::stop_token& stop) override {
    return Ask(&Stub::Issue, request, request.authority(), stop);
  }

  absl::StatusOr<certs::AcknowledgeResponse> Acknowledge(
      const certs::AcknowledgeRequest& request,
      const std::stop_token& stop) override {
    return Ask(&Stub::Acknowledge, request, request.authority(), stop);
  }

  absl::Status WatchBundle(const std::string& authority,
                           const std::stop_token& stop,
                           absl::FunctionRef<void()> on_news) override {
    if (trust_->material()->trust.empty())
      return absl::UnavailableError("nothing is trusted yet");
    ABSL_ASSIGN_OR_RETURN(std::string token, where_.token());
    CallContext context({.token = std::move(token),
                         .timeout = absl::InfiniteDuration(),
                         .stop = stop});
    certs::WatchBundleRequest request;
    request.set_authority(authority);
    const auto reader = stub_.WatchBundle(context.get(), request);
    for (certs::WatchBundleResponse message; reader->Read(&message);) on_news();
    return FromGrpc(reader->Finish());
  }

 private:
  absl::Status ReadTrust(const std::stop_token& stop) {
    ABSL_ASSIGN_OR_RETURN(
        const std::string text,
        client_.Send({.path = absl::StrCat("/api/v1/namespaces/",
                                           kube::Escape(where_.ns),
                                           "/configmaps/", kTrustConfigMap),
                      .timeout = absl::Seconds(5)},
                     stop));
    ABSL_ASSIGN_OR_RETURN(const json::Value map, json::Parse(text));
    return trust_->SetTrust(
        std::string(json::StringAt(map, {"data", "ca.crt"})));
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Ask(Method<Stub, Request, Response> method,
                               const Request& request,
                               const std::string& authority,
                               const std::stop_token& stop) {
    if (doubtful_) {
      absl::Status read = ReadTrust(stop);
      if (!read.ok() && trust_->material()->trust.empty()) return read;
    }
    ABSL_ASSIGN_OR_RETURN(std::string token, where_.token());
    absl::StatusOr<Response> reply = Call(
        stub_, method, request,
        {.token = std::move(token), .timeout = absl::Seconds(5), .stop = stop});
    doubtful_ = absl::IsUnavailable(reply.status());
    if (reply.ok() && reply->has_bundle() && authority == kSuiteAuthority)
      ABSL_RETURN_IF_ERROR(trust_->SetTrust(reply->bundle().certificates()));
    return reply;
  }

  const RegistrarAddress where_;
  kube::Client& client_;
  // Apart from the caller's own, which must never go back to the ConfigMap's.
  const std::shared_ptr<Identity> trust_ = std::make_shared<Identity>();
  std::atomic<bool> doubtful_ = true;
  Stub stub_;
};

}  // namespace

std::unique_ptr<Registrar> RemoteRegistrar(RegistrarAddress where,
                                           kube::Client& client) {
  return std::make_unique<Remote>(std::move(where), client);
}

}  // namespace trimtab::serving
