#include "services/admission/route.h"

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"

namespace trimtab::admission {
namespace {

HttpsServer::Reply Malformed(const absl::Status& why) {
  return HttpsServer::Reply::Error(400, why.message());
}

}  // namespace

struct Route::Case {
  absl::Status Charge(size_t more) {
    bytes += more;
    return (route->held_bytes_ += more) > kMaxHeldBytes
               ? absl::ResourceExhaustedError(
                     "its reviews in progress hold the limit of 128 MiB")
               : absl::OkStatus();
  }

  void Close(absl::StatusOr<Finding> finding) {
    --route->in_flight_;
    route->held_bytes_ -= bytes;
    std::move(found)(review, std::move(finding));
  }

  std::shared_ptr<Route> route;
  Review review;
  Found found;
  absl::Time deadline;
  size_t bytes = 0;
};

Route::Route(const Parts& parts, HookSpec spec,
             std::unique_ptr<Reviewer> reviewer)
    : parts_(parts),
      spec_(std::move(spec)),
      reviewer_(std::move(reviewer)),
      relatives_(parts.gateway, spec_),
      seconds_(parts.service.metrics()
                   .Histograms("trimtab_admission_review_duration_seconds",
                               "How long reviews took, by hook.")
                   .Add({{"hook", spec_.name}},
                        prometheus::Histogram::BucketBoundaries{
                            0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10})) {
  auto& family = parts.service.metrics().Counters(
      "trimtab_admission_reviews_total", "Reviews, by hook and result.");
  for (size_t i = 0; i < results_.size(); ++i)
    results_[i] =
        &family.Add({{"hook", spec_.name}, {"result", kResultNames[i]}});
}

void Route::Serve(std::string body, HttpsServer::Respond respond) {
  absl::StatusOr<Review> review = Review::Parse(std::exchange(body, {}));
  if (!review.ok()) {
    std::move(respond)(Malformed(review.status()));
    return;
  }
  // An object that is older than a rule must still be able to go.
  if (!spec_.review_finalizer_removal && review->OnlyRemovesFinalizers()) {
    results_[static_cast<size_t>(Result::kExempt)]->Increment();
    std::move(respond)({200, Answer().Render(review->uid)});
    return;
  }
  Examine(*std::move(review),
          [this, start = os::Monotonic(), respond = std::move(respond)](
              const Review& asked, absl::StatusOr<Finding> finding) mutable {
            const v1::ReviewRequest& request = asked.request;
            const Verdict verdict = Judge(spec_, request, std::move(finding));
            results_[static_cast<size_t>(verdict.result)]->Increment();
            seconds_.Observe(absl::ToDoubleSeconds(os::Monotonic() - start));
            if (spec_.mode == HookSpec::Mode::kAudit &&
                !verdict.answer.audit.empty() && !request.dry_run()) {
              LOG(INFO) << spec_.name << ": " << request.operation() << " "
                        << request.kind() << " "
                        << kube::QualifiedName(request.namespace_(),
                                               request.name())
                        << " by " << request.user().name() << ": "
                        << verdict.answer.audit;
            }
            std::move(respond)({200, verdict.answer.Render(asked.uid)});
          });
}

void Route::Examine(Review review, Found found) {
  review.request.set_hook(spec_.name);
  // In time for our answer, which names the cause, to beat the API server's
  // timeout.
  const absl::Duration patience =
      spec_.timeout - std::min(spec_.timeout / 4, absl::Milliseconds(500));
  auto work = std::make_unique<Case>(shared_from_this(), std::move(review),
                                     std::move(found), absl::Now() + patience);
  if (++in_flight_ > kMaxInFlight) {
    work->Close(absl::ResourceExhaustedError(
        "256 reviews are waiting for its handler"));
    return;
  }
  const v1::ReviewRequest& request = work->review.request;
  if (const absl::Status room =
          work->Charge(request.object().size() + request.old_object().size());
      !room.ok()) {
    work->Close(room);
    return;
  }
  if (spec_.related.empty()) {
    Ask(std::move(work));
    return;
  }
  std::stop_source late;
  serving::Executor& executor = parts_.service.executor();
  executor.PostAfter(patience, [late]() mutable { late.request_stop(); });
  executor.Post([this, stop = late.get_token(),
                 work = std::move(work)]() mutable {
    absl::Status status = parts_.policy();
    if (status.ok())
      status = relatives_.Add(work->review.request, stop, [&](size_t bytes) {
        return work->Charge(bytes);
      });
    status.ok() ? Ask(std::move(work)) : work->Close(status);
  });
}

void Route::Ask(std::unique_ptr<Case> work) {
  const Case& asked = *work;
  reviewer_->Ask(
      asked.review.request, asked.deadline,
      [this, work = std::move(work)](absl::StatusOr<v1::ReviewResponse> reply) {
        work->Close(reply.ok() ? Finding::Of(spec_, work->review.request,
                                             *std::move(reply))
                               : reply.status());
      });
}

absl::StatusOr<Finding> Route::Evaluate(v1::ReviewRequest request) {
  absl::StatusOr<Finding> result;
  absl::Notification over;
  Examine({.request = std::move(request)},
          [&](const Review&, absl::StatusOr<Finding> finding) {
            result = std::move(finding);
            over.Notify();
          });
  over.WaitForNotification();
  return result;
}

absl::Status Route::Health() {
  if (!spec_.related.empty()) {
    if (const absl::Status policy = parts_.policy(); !policy.ok())
      return absl::FailedPreconditionError(
          absl::StrCat("PolicyNotEnforced;", policy.message()));
  }
  if (const absl::Status health = relatives_.health(); !health.ok())
    return absl::FailedPreconditionError(absl::StrCat(
        engine::NameOf(engine::ReasonOf(health)), ";", health.message()));
  ABSL_RETURN_IF_ERROR(reviewer_->Check()).SetPrepend()
      << "HandlerUnreachable;";
  return absl::OkStatus();
}

void Route::ServeProbe(const std::string& digest, const std::string& body,
                       HttpsServer::Respond respond) {
  const absl::StatusOr<Review> review = Review::Parse(body);
  if (!review.ok()) {
    std::move(respond)(Malformed(review.status()));
    return;
  }
  parts_.service.executor().Post([self = shared_from_this(), digest,
                                  uid = review->uid,
                                  respond = std::move(respond)]() mutable {
    const absl::Status health = self->Health();
    const Answer answer{.allowed = false,
                        .message = absl::StrCat(
                            kProbeAnswer, ";", digest, ";", self->spec_.version,
                            ";", health.ok() ? ";" : health.message())};
    std::move(respond)({200, answer.Render(uid)});
  });
}

}  // namespace trimtab::admission
