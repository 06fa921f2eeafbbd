#include "services/orchestrator/builds/outcome.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/engine/manifest.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "libs/oci/login.h"
#include "services/orchestrator/builds/job.h"
#include "services/orchestrator/jobs.h"

namespace trimtab::orchestrator::builds {
namespace {

// The watch of pods may lag behind that of Jobs.
constexpr absl::Duration kPodPatience = absl::Seconds(30);

std::string Excerpt(std::string log, std::span<const json::Value> secrets) {
  // The kubelet keeps 2 KiB, so the first line may begin inside a secret.
  if (log.size() > 1900) log.erase(0, log.find('\n'));
  for (const json::Value& secret : secrets) {
    if (secret.is_null()) return "";
    // A log may have one line of a key, or one password of a file.
    std::vector<std::string> parts;
    for (const auto& [key, value] : engine::SecretData(secret)) {
      for (const std::string_view line : absl::StrSplit(value, '\n'))
        parts.emplace_back(absl::StripAsciiWhitespace(line));
    }
    for (const oci::Login& login : oci::LoginsIn(secret)) {
      parts.push_back(absl::Base64Escape(login.user + ":" + login.password));
      parts.push_back(login.password);
    }
    engine::Redact(secret, log);
    for (const std::string& part : parts)
      engine::Redact(
          {{"kind", "Secret"}, {"stringData", json::Object{{"part", part}}}},
          log);
  }
  const std::vector<std::string_view> lines =
      absl::StrSplit(log, '\n', absl::SkipWhitespace());
  return absl::StrJoin(std::span(lines).last(std::min<size_t>(lines.size(), 5)),
                       "\n");
}

json::Array StatusesOf(const json::Value& pod) {
  json::Array all = json::ArrayAt(pod, {"status", "initContainerStatuses"});
  for (const json::Value& each :
       json::ArrayAt(pod, {"status", "containerStatuses"}))
    all.push_back(each);
  return all;
}

Outcome UnderWay(const json::Value& job, const json::Value& pod) {
  if (pod.is_null()) {
    return {"Pending", "Pending",
            absl::StrCat(
                "It has no pod yet. If that lasts, see the events of the Job ",
                json::StringAt(job, {"metadata", "name"}), ".")};
  }
  std::string_view obstacle =
      json::StringAt(engine::ConditionOf(pod, "PodScheduled"), {"reason"});
  for (const json::Value& each : StatusesOf(pod)) {
    if (json::At(each, {"state", "running"}).is_object() ||
        json::At(each, {"state", "terminated"}).is_object())
      return {"Running", "Running", "The builder runs."};
    if (obstacle.empty())
      obstacle = json::StringAt(each, {"state", "waiting", "reason"});
  }
  return {"Pending", "Pending",
          absl::StrCat("Its pod has not started", obstacle.empty() ? "" : ": ",
                       obstacle, ".")};
}

Outcome Success(const json::Value& job, const json::Value& pod) {
  Outcome outcome{"Complete", "Complete", "The builder has finished."};
  if (json::StringAt(job, {"metadata", "annotations", kOutputAnnotation})
          .empty())
    return outcome;
  for (const json::Value& each : StatusesOf(pod)) {
    const std::string_view said = absl::StripAsciiWhitespace(
        json::StringAt(each, {"state", "terminated", "message"}));
    if (oci::IsDigest(said)) outcome.digest = said;
  }
  if (!outcome.digest.empty()) return outcome;
  return {"Failed", "NoDigest",
          "The builder wrote no digest to /dev/termination-log."};
}

Outcome Failure(const json::Value& pod, std::span<const json::Value> secrets) {
  Outcome outcome{"Failed", "BuilderFailed", "Its pod has failed."};
  for (const json::Value& each : StatusesOf(pod)) {
    const json::Value& end = json::At(each, {"state", "terminated"});
    if (json::IntAt(end, {"exitCode"}) == 0) continue;
    if (json::StringAt(end, {"reason"}) == "OOMKilled")
      outcome.reason = "OutOfMemory";
    outcome.message =
        absl::StrCat("The container ", json::StringAt(each, {"name"}),
                     " ended with code ", json::IntAt(end, {"exitCode"}),
                     "; status.logSnippet has the end of its log.");
    outcome.log =
        Excerpt(std::string(json::StringAt(end, {"message"})), secrets);
    break;
  }
  if (json::StringAt(pod, {"status", "reason"}) == "Evicted" ||
      engine::Holds(pod, "DisruptionTarget")) {
    outcome.reason = "Evicted";
    outcome.message = "Its pod was evicted.";
  }
  return outcome;
}

}  // namespace

bool IsFinal(std::string_view phase) {
  return phase == "Complete" || phase == "Failed" || phase == "Error" ||
         phase == "Cancelled";
}

Outcome OutcomeOf(const json::Value& job, const json::Value& pod,
                  std::span<const json::Value> secrets, absl::Time now) {
  if (!HasEnded(job)) return UnderWay(job, pod);
  const bool complete = engine::Holds(job, "Complete");
  const json::Value& end =
      engine::ConditionOf(job, complete ? "Complete" : "Failed");
  if (json::StringAt(end, {"reason"}) == "DeadlineExceeded")
    return {"Failed", "DeadlineExceeded",
            "It took longer than spec.completionDeadlineSeconds."};
  if (json::StringAt(pod, {"status", "phase"}) ==
      (complete ? "Succeeded" : "Failed"))
    return complete ? Success(job, pod) : Failure(pod, secrets);
  const absl::Time deadline =
      engine::TimeOf(json::StringAt(end, {"lastTransitionTime"})) +
      kPodPatience;
  if (now >= deadline)
    return {"Error", "PodDeleted", "Its pod has gone, and with it the result."};
  return {.phase = "Running",
          .reason = "Running",
          .message = "The builder runs.",
          .recheck_at = deadline};
}

}  // namespace trimtab::orchestrator::builds
