#include "services/admission/own_kinds.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "libs/engine/writer.h"
#include "libs/serving/call.h"
#include "services/admission/registration.h"
#include "trimtab/certificates/v1/certificates.grpc.pb.h"

namespace trimtab::admission {
namespace {

using Certificates = certificates::v1::Certificates::Stub;

class OwnKinds : public Reviewer {
 public:
  OwnKinds(serving::Service& service, cluster::Cluster& gateway)
      : service_(service),
        gateway_(gateway),
        token_(serving::TokenFile(service.options().token_file)),
        certificates_(serving::Dial({.address = service.CertificatesAddress(),
                                     .peer_id = service.IdOf("certificates"),
                                     .identity = service.identity()})) {}

  void Ask(const v1::ReviewRequest& request, absl::Time deadline,
           Done done) override {
    std::stop_source late;
    service_.executor().PostAfter(deadline - absl::Now(),
                                  [late]() mutable { late.request_stop(); });
    service_.executor().Post([this, &request, stop = late.get_token(),
                              done = std::move(done)]() mutable {
      v1::ReviewResponse reply;
      const absl::Status status = Examine(request, stop, reply);
      reply.set_verdict(status.ok() ? v1::ReviewResponse::VERDICT_ALLOW
                                    : v1::ReviewResponse::VERDICT_DENY);
      reply.set_message(status.message());
      std::move(done)(status.ok() || absl::IsInvalidArgument(status)
                          ? absl::StatusOr<v1::ReviewResponse>(std::move(reply))
                          : status);
    });
  }

 private:
  absl::Status Examine(const v1::ReviewRequest& request,
                       const std::stop_token& stop, v1::ReviewResponse& reply) {
    ABSL_ASSIGN_OR_RETURN(const json::Value object,
                          json::Parse(request.object()));
    if (request.kind() == "Controller")
      return engine::Spec::FromController(object).status();
    if (request.kind() == "AdmissionHook") return ExamineHook(object, stop);
    certificates::v1::ValidateRequest question;
    question.set_object(request.object());
    ABSL_ASSIGN_OR_RETURN(std::string token, token_());
    ABSL_ASSIGN_OR_RETURN(
        const auto answer,
        serving::Call(certificates_, &Certificates::Validate, question,
                      {.token = std::move(token), .stop = stop}));
    *reply.mutable_warnings() = answer.warnings();
    return absl::OkStatus();
  }

  // Only the API server can compile a match condition.
  absl::Status ExamineHook(const json::Value& hook,
                           const std::stop_token& stop) {
    const std::string& ns = service_.options().ns;
    ABSL_ASSIGN_OR_RETURN(const HookSpec spec, HookSpec::Read(hook, ns));
    json::Value trial = MakeRegistration(spec, {.ns = ns}, "/trial").object;
    json::Ensure(trial, {"metadata", "name"}) = "trimtab-trial.invalid";
    cluster::api::WriteRequest request;
    *request.add_writes() =
        engine::Order::Create(trial, cluster::api::Write::VERB_CREATE, nullptr)
            .write;
    request.mutable_writes(0)->set_dry_run(true);
    absl::Status status = cluster::WriteOne(gateway_, request, stop).status();
    const size_t start = status.message().find("webhooks[0].");
    if (start == std::string_view::npos) return status;
    return {status.code(), absl::StrReplaceAll(status.message().substr(start),
                                               {{"webhooks[0].", "spec."}})};
  }

  serving::Service& service_;
  cluster::Cluster& gateway_;
  const serving::TokenSource token_;
  Certificates certificates_;
};

}  // namespace

std::unique_ptr<Reviewer> OwnKindsReviewer(serving::Service& service,
                                           cluster::Cluster& gateway) {
  return std::make_unique<OwnKinds>(service, gateway);
}

}  // namespace trimtab::admission
