// trimtab rollout promote|abort|retry|undo
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "libs/engine/readiness.h"

namespace trimtab::cli {
namespace {

struct Options {
  SessionOptions session;
  ProgressOptions progress;
  std::string name;
  int revision = 0;
};

int64_t RevisionOf(const json::Value& rollout, std::string_view which) {
  return json::IntAt(rollout, {"status", which, "revision"});
}

absl::StatusOr<json::Value> Read(Session& session, const Options& options) {
  return session.Get({engine::kApiVersion, "Rollout"},
                     session.client().config().ns, options.name);
}

std::string ToText(const json::Value& report) {
  return json::IntAt(report, {"live"}) == 0
             ? "No revision is live.\n"
             : absl::StrCat("Revision ", Cell(report, "live"), " is live.\n");
}

// `succeeded` gives nothing while that is open.
absl::Status Await(
    Session& session, const json::Value& rollout, const Options& options,
    absl::FunctionRef<std::optional<bool>(const json::Value&)> succeeded) {
  ABSL_ASSIGN_OR_RETURN(
      const json::Value last,
      Follow(session, rollout, options.progress,
             [&](const json::Value& now) -> absl::StatusOr<Progress> {
               const std::string line(json::StringAt(
                   engine::ConditionOf(now, "Ready"), {"message"}));
               const std::optional<bool> outcome = succeeded(now);
               if (outcome == false)
                 return absl::AbortedError("it did not come to that. " +
                                           Printable(line));
               return Progress{line, outcome.has_value()};
             }));
  session.Print(
      {{"live", RevisionOf(last, "live")}, {"next", RevisionOf(last, "next")}},
      ToText);
  return absl::OkStatus();
}

// Whether a revision after `before` has come as far as it can by itself.
std::optional<bool> Settled(const json::Value& rollout, int64_t before) {
  const json::Object ready = Summary(rollout, "Ready");
  if (RevisionOf(rollout, "failure") > before) return false;
  if (json::StringAt(ready, {"ready"}) == "True" ||
      (json::StringAt(ready, {"reason"}) == "AwaitingPromotion" &&
       RevisionOf(rollout, "next") > before))
    return true;
  return std::nullopt;
}

// A request names its revision, so that it can never apply to one that nobody
// has looked at.
absl::Status Ask(const Options& options, const std::string& verb) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ABSL_ASSIGN_OR_RETURN(const json::Value rollout, Read(*session, options));
  const int64_t revision =
      RevisionOf(rollout, verb == "retry" ? "failure" : "next");
  if (revision == 0)
    return absl::FailedPreconditionError(verb == "retry"
                                             ? "no revision has been withdrawn"
                                             : "no revision is under way");
  if (options.revision != 0 && options.revision != revision)
    return absl::FailedPreconditionError(
        absl::StrCat("it is revision ", revision, " by now"));
  json::Value patch;
  json::Ensure(patch, {"metadata", "annotations", "trimtab.io/" + verb}) =
      absl::StrCat(revision);
  ABSL_RETURN_IF_ERROR(session->Patch(rollout, patch));
  return Await(*session, rollout, options,
               [&](const json::Value& now) -> std::optional<bool> {
                 if (verb == "retry") return Settled(now, revision);
                 if (RevisionOf(now, "next") == revision) return std::nullopt;
                 return (RevisionOf(now, "live") == revision) ==
                        (verb == "promote");
               });
}

absl::Status Undo(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ABSL_ASSIGN_OR_RETURN(json::Value rollout, Read(*session, options));
  const bool ahead = json::At(rollout, {"status", "templateHash"}) !=
                     json::At(rollout, {"status", "live", "hash"});
  int64_t revision = ahead
                         ? RevisionOf(rollout, "live")
                         : json::IntAt(rollout, {"status", "previousRevision"});
  if (options.revision != 0) revision = options.revision;
  if (revision == 0)
    return absl::FailedPreconditionError("no other revision has been live");
  if (json::BoolAt(rollout, {"spec", "paused"}))
    return absl::FailedPreconditionError(
        "spec.paused is set, so nothing would happen");
  const engine::ObjectId id = engine::ObjectId::Of(rollout);
  ABSL_ASSIGN_OR_RETURN(const json::Value stored,
                        session->Get({"apps/v1", "ControllerRevision"}, id.ns,
                                     absl::StrCat(id.name, "-", revision)));

  // It lands unless someone has changed the spec meanwhile.
  json::Array patch = {
      {{"op", "test"},
       {"path", "/metadata/generation"},
       {"value", json::At(rollout, {"metadata", "generation"})}},
      {{"op", "replace"},
       {"path", "/spec/template"},
       {"value", json::At(stored, {"data"})}}};
  // A trigger would put the newer image back.
  for (size_t i = 0; i < json::ArrayAt(rollout, {"spec", "triggers"}).size();
       ++i)
    patch.push_back({{"op", "add"},
                     {"path", absl::StrCat("/spec/triggers/", i, "/paused")},
                     {"value", true}});
  ABSL_RETURN_IF_ERROR(
      session->Write(rollout, cluster::api::Write::VERB_JSON_PATCH, patch));
  const int64_t latest = json::IntAt(rollout, {"status", "latestRevision"});
  return Await(*session, rollout, options,
               [&](const json::Value& now) { return Settled(now, latest); });
}

}  // namespace

void AddRollout(serving::Flags& program, Commands& commands) {
  serving::Flags rollout = program.Subcommand("rollout", "Steer a Rollout");
  for (const auto& [name, help] :
       {std::pair{"promote",
                  "Send live traffic to the preview, once it is ready"},
        {"abort", "Withdraw the revision that is under way"},
        {"retry", "Try a withdrawn revision's template again"},
        {"undo",
         "Put an earlier revision's template into the spec, and pause the "
         "image triggers"}}) {
    const std::string verb = name;
    const auto options = std::make_shared<Options>();
    serving::Flags flags = rollout.Subcommand(verb, help);
    flags.Add("ROLLOUT", options->name, "Its name");
    flags.Add(verb == "undo" ? "--to-revision" : "--revision",
              options->revision,
              verb == "undo"
                  ? "By default, the last that was live with another template"
                  : "Refuse if it is any other");
    options->progress.AddTo(flags);
    options->session.AddTo(flags);
    commands.push_back({flags, [=] {
                          return verb == "undo" ? Undo(*options)
                                                : Ask(*options, verb);
                        }});
  }
}

}  // namespace trimtab::cli
