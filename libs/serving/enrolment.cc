#include "libs/serving/enrolment.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libs/kube/names.h"
#include "libs/os/process.h"
#include "libs/os/wait.h"

namespace trimtab::serving {
namespace {

absl::Duration Retry(int failures) {
  return os::Backoff(failures, absl::Milliseconds(20), absl::Seconds(2));
}

std::string Instance() {
  const std::string host = absl::AsciiStrToLower(os::HostName());
  return absl::StrCat(kube::IsDnsSubdomain(host) ? host : "host", "-",
                      os::RandomHex(8));
}

}  // namespace

Enrolment::Enrolment(Registrar& registrar, Identity& identity, Options options)
    : registrar_(registrar), identity_(identity), options_(std::move(options)) {
  loaded_.set_authority(options_.authority);
  loaded_.set_instance(Instance());
  loop_ = std::jthread([this](const std::stop_token& stop) { Loop(stop); });
  listener_ =
      std::jthread([this](const std::stop_token& stop) { Listen(stop); });
}

Enrolment::~Enrolment() {
  listener_ = {};
  loop_ = {};
  loaded_.set_leave(true);
  // If this fails, the Lease lapses.
  registrar_.Acknowledge(loaded_, {}).IgnoreError();
}

absl::Status Enrolment::ready() const {
  const absl::MutexLock lock(mutex_);
  return ready_;
}

absl::Status Enrolment::Trust(const certs::Bundle& bundle) {
  ABSL_RETURN_IF_ERROR(identity_.SetTrust(bundle.certificates()));
  if (!bundle_.digest().empty() && bundle.lineage() != bundle_.lineage())
    options_.on_cut();
  bundle_ = bundle;
  loaded_.set_epoch(bundle.epoch());
  loaded_.set_digest(bundle.digest());
  return absl::OkStatus();
}

absl::Status Enrolment::Renew(const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const pki::Key key, pki::Key::Generate());
  certs::IssueRequest request;
  request.set_authority(options_.authority);
  request.set_epoch(bundle_.epoch());
  ABSL_ASSIGN_OR_RETURN(*request.mutable_csr(), pki::MakeRequest(key));
  ABSL_ASSIGN_OR_RETURN(const certs::IssueResponse issued,
                        registrar_.Issue(request, stop));
  ABSL_RETURN_IF_ERROR(Trust(issued.bundle()));
  ABSL_RETURN_IF_ERROR(identity_.SetPair({issued.chain(), key.Pem()}));
  loaded_.set_signer(issued.bundle().signer());
  renew_at_ = os::Monotonic() + absl::Seconds(issued.renew_after_seconds());
  return absl::OkStatus();
}

absl::StatusOr<absl::Duration> Enrolment::CatchUp(const std::stop_token& stop) {
  while (true) {
    absl::Status renewal;
    const bool registered = !bundle_.digest().empty();
    if (registered &&
        (loaded_.signer() != bundle_.signer() || os::Monotonic() >= renew_at_))
      renewal = Renew(stop);
    certs::AcknowledgeRequest report = loaded_;
    unpublished_ = registered && !options_.published() ? unpublished_ + 1 : 0;
    if (unpublished_ > 0) report.set_digest("unpublished");
    // Even after a failure: a rotation must go on waiting for us.
    ABSL_ASSIGN_OR_RETURN(const certs::AcknowledgeResponse reply,
                          registrar_.Acknowledge(report, stop));
    const certs::Bundle& newest = reply.bundle();
    if (newest.epoch() == bundle_.epoch() &&
        newest.digest() == bundle_.digest() &&
        newest.signer() == bundle_.signer() && registered) {
      ABSL_RETURN_IF_ERROR(renewal);
      const absl::Duration period = absl::Seconds(reply.repeat_after_seconds());
      return std::min(
          unpublished_ > 0
              ? os::Backoff(unpublished_, absl::Milliseconds(100), period)
              : period,
          renew_at_ - os::Monotonic());
    }
    ABSL_RETURN_IF_ERROR(Trust(newest));
  }
}

void Enrolment::Wake() {
  const absl::MutexLock lock(mutex_);
  news_ = true;
}

void Enrolment::Loop(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { Wake(); });
  for (int failures = 0; !stop.stop_requested();) {
    const absl::StatusOr<absl::Duration> rest = CatchUp(stop);
    failures = rest.ok() ? 0 : failures + 1;
    if (failures > 8) {
      LOG_EVERY_N_SEC(WARNING, 60)
          << "cannot renew the certificate: " << rest.status().message();
    }
    const absl::MutexLock lock(mutex_);
    if (!ready_.ok()) ready_ = rest.status();
    mutex_.AwaitWithTimeout(absl::Condition(&news_),
                            rest.ok() ? *rest : Retry(failures));
    news_ = false;
  }
}

void Enrolment::Listen(const std::stop_token& stop) {
  for (int failures = 1; os::Sleep(stop, Retry(failures)); ++failures) {
    // Loop asks by itself too, and reports what fails.
    registrar_
        .WatchBundle(options_.authority, stop,
                     [&] {
                       failures = 0;
                       Wake();
                     })
        .IgnoreError();
  }
}

}  // namespace trimtab::serving
