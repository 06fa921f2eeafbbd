#include "services/certificates/desk.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/os/process.h"
#include "libs/os/wait.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {
namespace {

constexpr size_t kMaxRequestBytes = size_t{16} << 10;
constexpr int kCallsPerSecond = 200;

class Local : public serving::Registrar {
 public:
  Local(Desk& desk, Keyring& keyring, kube::ServiceAccount self)
      : desk_(desk), keyring_(keyring), self_(std::move(self)) {}

  absl::StatusOr<v1::IssueResponse> Issue(
      const v1::IssueRequest& request, const std::stop_token& stop) override {
    return desk_.Issue(self_, request, stop);
  }

  absl::StatusOr<v1::AcknowledgeResponse> Acknowledge(
      const v1::AcknowledgeRequest& request,
      const std::stop_token& stop) override {
    return desk_.Acknowledge(self_, true, request, stop);
  }

  absl::Status WatchBundle(const std::string& authority,
                           const std::stop_token& stop,
                           absl::FunctionRef<void()> on_news) override {
    const Keyring::Subscription subscription =
        keyring_.Listen([&](const std::string& name) {
          if (name == authority) on_news();
        });
    while (os::Sleep(stop, absl::Hours(1))) {
    }
    return absl::CancelledError("stopped");
  }

 private:
  Desk& desk_;
  Keyring& keyring_;
  const kube::ServiceAccount self_;
};

}  // namespace

v1::Bundle BundleOf(const Signing& signing) {
  v1::Bundle bundle;
  bundle.set_epoch(signing.epoch);
  bundle.set_certificates(signing.trust);
  bundle.set_digest(signing.digest);
  bundle.set_signer(signing.signer_id);
  bundle.set_lineage(signing.lineage);
  return bundle;
}

std::unique_ptr<serving::Registrar> Desk::For(kube::ServiceAccount self) {
  return std::make_unique<Local>(*this, context_.keyring, std::move(self));
}

absl::StatusOr<AuthorityPtr> Desk::Find(const std::string& name, uint64_t epoch,
                                        const std::stop_token& stop) {
  absl::StatusOr<AuthorityPtr> authority =
      context_.keyring.Find(name, epoch, stop);
  if (RefusalIn(authority.status()) == "AuthorityNotFound")
    return absl::NotFoundError(authority.status().message());
  if (authority.ok() && !(*authority)->signing.ok())
    return (*authority)->signing.status();
  return authority;
}

absl::Status Desk::Throttle(const kube::ServiceAccount& caller) {
  // By namespace, since accounts are free; and with no wait, which would hold a
  // thread.
  if (limits_.TryTake(caller.ns, kCallsPerSecond, os::Monotonic()))
    return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "a namespace makes at most 200 such calls a second");
}

absl::Status Desk::Admit(const Authority& authority, const std::string& ns,
                         const std::stop_token& stop) {
  // No edit of its own authority locks the suite out.
  if (authority.name == serving::kSuiteAuthority && ns == context_.settings.ns)
    return absl::OkStatus();
  if (!authority.spec.ok())
    return absl::FailedPreconditionError("the authority has an invalid spec");
  const Policy& policy = authority.spec->policy;
  ABSL_ASSIGN_OR_RETURN(const Applicant applicant,
                        ApplicantIn(ns, policy, stop));
  const absl::Status verdict = policy.Admits(applicant);
  return verdict.ok() ? verdict
                      : absl::PermissionDeniedError(verdict.message());
}

absl::StatusOr<Applicant> Desk::ApplicantIn(const std::string& ns,
                                            const Policy& policy,
                                            const std::stop_token& stop) {
  if (!policy.NeedsLabels()) return Applicant{ns};
  const auto read = [&]() -> kube::VerdictCache::Verdict {
    cluster::api::GetRequest request;
    *request.mutable_kind() = cluster::MakeKind("v1", "Namespace");
    request.set_name(ns);
    const auto found = direct_.Get(request, stop);
    if (!found.ok()) return absl::UnavailableError(found.status().message());
    return engine::LabelsOf(json::Parse(found->object()).value_or(nullptr));
  };
  ABSL_ASSIGN_OR_RETURN(std::string labels, namespaces_.Get(ns, read));
  return Applicant{ns, std::move(labels)};
}

absl::StatusOr<v1::IssueResponse> Desk::Issue(
    const kube::ServiceAccount& caller, const v1::IssueRequest& request,
    const std::stop_token& stop) {
  if (request.csr().size() > kMaxRequestBytes)
    return absl::InvalidArgumentError("a signing request is at most 16 KiB");
  ABSL_ASSIGN_OR_RETURN(AuthorityPtr authority,
                        Find(request.authority(), 0, stop));
  if (authority->signing->epoch < request.epoch()) {
    ABSL_RETURN_IF_ERROR(Throttle(caller));
    ABSL_ASSIGN_OR_RETURN(authority,
                          Find(request.authority(), request.epoch(), stop));
  }
  ABSL_RETURN_IF_ERROR(Admit(*authority, caller.ns, stop));
  const Signing& signing = *authority->signing;
  const absl::Time now = absl::Now();
  ABSL_RETURN_IF_ERROR(signing.CheckValid(now));

  const Settings& settings = context_.settings;
  pki::Profile profile{.uris = {caller.SpiffeId(settings.trust_domain)}};
  // Stock clients, and the API server, check a host name.
  if (caller.ns == settings.ns) {
    profile.dns_names = {absl::StrCat(caller.name, ".", caller.ns, ".svc")};
    if (!settings.service_ip.empty())
      profile.ip_addresses = {settings.service_ip};
  }
  pki::Validity validity = pki::Validity::From(
      now,
      authority->spec.ok() ? authority->spec->issue_duration : absl::Hours(24));
  validity.not_after = std::min(validity.not_after, signing.not_after);
  v1::IssueResponse response;
  ABSL_ASSIGN_OR_RETURN(
      *response.mutable_chain(),
      pki::SignRequest(request.csr(), profile, validity, signing.signer));
  *response.mutable_chain() += signing.chain;
  *response.mutable_bundle() = BundleOf(signing);
  response.set_renew_after_seconds(absl::ToDoubleSeconds(
      std::max((validity.not_after - now) / 2, absl::Milliseconds(500))));
  return response;
}

absl::StatusOr<v1::AcknowledgeResponse> Desk::Acknowledge(
    const kube::ServiceAccount& caller, bool holds,
    const v1::AcknowledgeRequest& request, const std::stop_token& stop) {
  if (request.instance().size() > 100 ||
      !kube::IsDnsSubdomain(request.instance()))
    return absl::InvalidArgumentError(
        "instance is a DNS subdomain of up to 100 characters");
  if (request.digest().size() > 64 || request.signer().size() > 64 ||
      request.epoch() > INT64_MAX)
    return absl::InvalidArgumentError(
        "epoch, digest and signer are those of a bundle");
  ABSL_RETURN_IF_ERROR(Throttle(caller));
  const Members::Member member{request.authority(), caller, request.instance()};
  v1::AcknowledgeResponse response;
  if (request.leave()) {
    ABSL_RETURN_IF_ERROR(context_.members.Forget(member, stop));
    return response;
  }
  ABSL_ASSIGN_OR_RETURN(AuthorityPtr authority,
                        Find(request.authority(), 0, stop));
  ABSL_RETURN_IF_ERROR(Admit(*authority, caller.ns, stop));
  ABSL_RETURN_IF_ERROR(context_.members.Record(member,
                                               {.epoch = request.epoch(),
                                                .digest = request.digest(),
                                                .signer = request.signer(),
                                                .holds = holds},
                                               stop));
  // A gate that has not seen a newcomer's Lease was stored before this read.
  ABSL_ASSIGN_OR_RETURN(
      authority,
      Find(request.authority(),
           request.digest().empty() ? Keyring::kNewest : request.epoch(),
           stop));
  *response.mutable_bundle() = BundleOf(*authority->signing);
  response.set_repeat_after_seconds(
      absl::ToDoubleSeconds(context_.settings.acknowledge_period));
  return response;
}

absl::StatusOr<v1::RotateResponse> Desk::Rotate(
    const v1::RotateRequest& request, const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const AuthorityPtr authority,
                        Find(request.authority(), 0, stop));
  if (!authority->spec.ok() || authority->spec->backend != "selfManaged")
    return absl::FailedPreconditionError(
        "only a self-managed authority with a valid spec rotates");
  v1::RotateResponse response;
  response.set_token(os::RandomHex(16));
  json::Value patch;
  json::Ensure(patch, {"metadata", "annotations", kRotateAnnotation}) =
      response.token();
  cluster::api::WriteRequest writes;
  cluster::api::Write& write = *writes.add_writes();
  write.set_verb(cluster::api::Write::VERB_MERGE_PATCH);
  *write.mutable_kind() =
      cluster::MakeKind(engine::kApiVersion, "CertificateAuthority");
  write.set_name(request.authority());
  write.set_body(json::Serialize(patch));
  ABSL_RETURN_IF_ERROR(cluster::WriteOne(direct_, writes, stop).status());
  return response;
}

}  // namespace trimtab::certificates
