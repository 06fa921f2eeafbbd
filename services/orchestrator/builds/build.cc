#include "services/orchestrator/builds/build.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "libs/engine/status.h"
#include "libs/oci/reference.h"
#include "services/orchestrator/builds/job.h"
#include "services/orchestrator/builds/outcome.h"
#include "services/orchestrator/images/stream_tag.h"
#include "services/orchestrator/jobs.h"
#include "services/orchestrator/memory.h"

namespace trimtab::orchestrator::builds {
namespace {

using images::StreamTag;

Outcome Held(const char* reason, std::string message) {
  return {"New", reason, std::move(message)};
}

class BuildPass {
 public:
  BuildPass(const v1::ReconcileRequest& request, const engine::Parent& build,
            absl::Time now)
      : build_(build),
        spec_(json::At(build.object(), {"spec"})),
        now_(now),
        job_(engine::FindChild(request, "Job", build.id().ns, JobName(build))),
        memory_(build, {"phase", "reason", "message", "startTimestamp",
                        "completionTimestamp", "image", "logSnippet"}),
        state_(memory_.recalled()),
        asker_(request, reply_) {}

  v1::ReconcileResponse Run() && {
    const auto recalled = [&](std::string_view field) {
      return std::string(json::StringAt(state_, {field}));
    };
    Outcome outcome{recalled("phase"), recalled("reason"), recalled("message")};
    if (!IsFinal(outcome.phase)) {
      outcome = Advance();
      if (IsFinal(outcome.phase)) Conclude(outcome);
    }
    if (job_.is_object() && !reply_.complete()) engine::KeepChild(reply_, job_);
    if (IsFinal(outcome.phase)) Mothball(job_, asker_, reply_);
    engine::RequeueAt(reply_, outcome.recheck_at, now_);
    memory_.Save(reply_, state_.get_object(), {{"phase", outcome.phase}});
    engine::AddCondition(reply_, "Ready", outcome.phase == "Complete",
                         outcome.reason, outcome.message);
    return std::move(reply_);
  }

 private:
  bool launched() const {
    return json::At(state_, {"startTimestamp"}).is_string();
  }

  void Conclude(const Outcome& outcome) {
    json::MergePatch(state_,
                     {{"phase", outcome.phase},
                      {"reason", outcome.reason},
                      {"message", outcome.message},
                      {"completionTimestamp", engine::Timestamp(now_)}});
    if (!outcome.log.empty())
      json::Ensure(state_, {"logSnippet"}) = outcome.log;
  }

  Outcome Advance() {
    const bool cancelled = json::BoolAt(spec_, {"cancelled"});
    if (job_.is_null()) {
      if (cancelled) return Cancel();
      return launched() ? WithoutJob() : Launch();
    }
    if (!launched())
      json::Ensure(state_, {"startTimestamp"}) =
          json::At(job_, {"metadata", "creationTimestamp"});
    std::vector<json::Value> secrets;
    for (const auto& [name, needed] : SecretsOf(job_)) {
      json::Value secret = asker_.One({"v1", "Secret"}, name);
      if (needed || secret.is_object()) secrets.push_back(std::move(secret));
    }
    json::Value pod;
    for (json::Value& each : Pods()) {
      if (json::At(engine::ControllerOf(each), {"uid"}) ==
          json::At(job_, {"metadata", "uid"}))
        pod = std::move(each);
    }
    Outcome outcome = OutcomeOf(job_, pod, secrets, now_);
    // What has ended is not cancelled any more.
    if (cancelled && !IsFinal(outcome.phase) &&
        outcome.recheck_at == absl::InfiniteFuture())
      return Cancel();
    return outcome.digest.empty() ? outcome : Deliver(outcome);
  }

  Outcome WithoutJob() const {
    const absl::Time born = engine::TimeOf(
        json::StringAt(build_.object(), {"metadata", "creationTimestamp"}));
    const absl::Time deadline = born + absl::Minutes(10);
    // Only a restored build can have started before it was made.
    if (engine::TimeOf(json::StringAt(state_, {"startTimestamp"})) >= born ||
        now_ >= deadline)
      return {"Error", "JobDeleted", "Its Job has gone."};
    return {.phase = "Pending",
            .reason = "WaitingForRestore",
            .message =
                "It looks restored from a backup, and its Job is not back yet.",
            .recheck_at = deadline};
  }

  std::vector<json::Value> Pods() {
    return asker_.All({"v1", "Pod"}, "",
                      absl::StrCat(kBuildLabel, "=", build_.id().name));
  }

  // The next build must not start while this one can still push.
  Outcome Cancel() {
    reply_.set_complete(true);
    const auto runs = [](const json::Value& pod) {
      const std::string_view phase = json::StringAt(pod, {"status", "phase"});
      return phase != "Succeeded" && phase != "Failed";
    };
    if (job_.is_object() || (launched() && std::ranges::any_of(Pods(), runs)))
      return {"Running", "Cancelling", "Its pod is being stopped."};
    return {"Cancelled", "Cancelled", "It was cancelled."};
  }

  // What the run policies of its config's other builds make of it, if anything.
  std::optional<Outcome> Turn() {
    const std::string_view config =
        json::StringAt(build_.object(), {"metadata", "labels", kConfigLabel});
    if (config.empty()) return std::nullopt;
    const auto policy = [](const json::Value& it) {
      return json::StringAt(it, {"spec", "runPolicy"});
    };
    std::set<std::string> ahead;
    for (const json::Value& other : asker_.All(
             OwnKind("Build"), "", absl::StrCat(kConfigLabel, "=", config))) {
      const int64_t lead = json::IntAt(spec_, {"number"}) -
                           json::IntAt(other, {"spec", "number"});
      if (lead < 0 && policy(other) == "SerialLatestOnly" &&
          !json::BoolAt(other, {"spec", "cancelled"}))
        return Outcome{
            "Cancelled", "Superseded",
            absl::StrCat(NameOf(other), " came before it had started.")};
      if (lead > 0 && !IsFinal(json::StringAt(other, {"status", "phase"})) &&
          (policy(other) != "Parallel" ||
           policy(build_.object()) != "Parallel"))
        ahead.emplace(NameOf(other));
    }
    if (ahead.empty()) return std::nullopt;
    return Held("Queued", "It waits for " + *ahead.begin() + ".");
  }

  json::Value OutputStream() {
    const json::Value& to = json::At(spec_, {"output", "to"});
    if (json::StringAt(to, {"kind"}) != "ImageStreamTag") return nullptr;
    const StreamTag tag = StreamTag::Of(to);
    return asker_.One(OwnKind("ImageStream"), tag.stream, tag.ns);
  }

  absl::StatusOr<std::string> OutputImage() {
    const json::Value& to = json::At(spec_, {"output", "to"});
    std::string image(json::StringAt(to, {"name"}));
    if (to.is_null()) return image;
    if (json::StringAt(to, {"kind"}) == "ImageStreamTag") {
      const StreamTag tag = StreamTag::Of(to);
      const json::Value stream = OutputStream();
      const std::string_view repository =
          json::StringAt(stream, {"spec", "outputRepository"});
      if (repository.empty())
        return absl::NotFoundError(
            "The ImageStream " + tag.stream +
            " is missing, or has no spec.outputRepository.");
      if (EntryOf(json::ArrayAt(stream, {"spec", "tags"}), "name", tag.tag)
              .is_object())
        return absl::FailedPreconditionError(
            tag.ToString() +
            " is imported from elsewhere; choose another tag.");
      image = absl::StrCat(repository, ":", tag.tag);
    }
    absl::Status status = oci::Reference::Parse(image).status();
    if (!status.ok()) return status;
    return image;
  }

  Outcome Launch() {
    const std::optional<Outcome> turn = Turn();
    if (turn) return *turn;
    const std::string name(json::StringAt(spec_, {"profile"}));
    const json::Value profile = asker_.One(OwnKind("BuildProfile"), name);
    if (!CheckProfile(profile).ok())
      return Held("ProfileNotFound",
                  "The BuildProfile " + name + " is missing, or is not valid.");
    const json::Value& from = json::At(spec_, {"from"});
    const std::string base =
        from.is_null() ? "" : images::ImageOf(from, asker_);
    const absl::StatusOr<std::string> output = OutputImage();
    if (from.is_object() && base.empty())
      return Held("BaseImageMissing",
                  StreamTag::Of(from).ToString() + " has no image yet.");
    if (!output.ok())
      return Held("InvalidOutput", std::string(output.status().message()));
    const json::Value job = MakeJob(build_, profile, base, *output);
    for (const auto& [secret, needed] : SecretsOf(job)) {
      if (needed && asker_.One({"v1", "Secret"}, secret).is_null() &&
          asker_.complete())
        return Held("SecretNotFound",
                    "The Secret " + secret + " does not exist.");
    }
    engine::AddChild(reply_, job);
    reply_.set_pending(true);
    return Held("Starting", "");
  }

  // The build is complete only once its stream has been told.
  Outcome Deliver(Outcome outcome) {
    const auto output = oci::Reference::Parse(
        json::StringAt(job_, {"metadata", "annotations", kOutputAnnotation}));
    // A cancellation is the way out if the stream cannot be told.
    if (const json::Value stream =
            json::BoolAt(spec_, {"cancelled"}) ? json::Value() : OutputStream();
        stream.is_object()) {
      const std::string tag =
          StreamTag::Of(json::At(spec_, {"output", "to"})).tag;
      // Of parallel builds, the one that was asked for last wins.
      const std::string rank = absl::StrFormat(
          "%s/%010d",
          json::StringAt(build_.object(), {"metadata", "creationTimestamp"}),
          json::IntAt(spec_, {"number"}));
      json::Object pushes = images::PushesOf(stream);
      const json::Value& last = pushes[tag];
      if (std::pair(json::StringAt(last, {"rank"}),
                    json::StringAt(last, {"build"})) <
          std::pair<std::string_view, std::string_view>(rank,
                                                        build_.id().name)) {
        if (pushes.size() > images::kMaxTags)
          return {"Failed", "StreamFull",
                  "Its image is pushed, but its ImageStream has 100 pushed "
                  "tags already."};
        pushes[tag] = {{"image", outcome.digest},
                       {"build", build_.id().name},
                       {"rank", rank}};
        engine::Annotate(*reply_.mutable_patches(), stream,
                         images::kPushedAnnotation,
                         json::Value(json::Serialize(pushes)));
        reply_.set_pending(true);
        return {"Running", "Running", ""};
      }
    }
    if (output.ok())
      json::Ensure(state_, {"image"}) =
          output->Repository() + "@" + outcome.digest;
    return outcome;
  }

  const engine::Parent& build_;
  const json::Value& spec_;
  const absl::Time now_;
  const json::Value job_;
  const Memory memory_;
  json::Value state_;
  v1::ReconcileResponse reply_;
  Asker asker_;
};

}  // namespace

absl::StatusOr<v1::ReconcileResponse> PlanBuild(
    const v1::ReconcileRequest& request, const engine::Parent& build,
    absl::Time now) {
  return BuildPass(request, build, now).Run();
}

}  // namespace trimtab::orchestrator::builds
