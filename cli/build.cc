// trimtab build start|cancel
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "libs/os/process.h"

namespace trimtab::cli {
namespace {

constexpr char kRequestAnnotation[] = "trimtab.io/build-request";

struct Options {
  SessionOptions session;
  ProgressOptions progress;
  std::string name;
};

std::string_view RequestOf(const json::Value& object) {
  return json::StringAt(object,
                        {"metadata", "annotations", kRequestAnnotation});
}

std::string ToText(const json::Value& report) {
  const std::string image(json::StringAt(report, {"image"}));
  return absl::StrCat(Cell(report, "build"), ": ", Cell(report, "phase"),
                      image.empty() ? "" : ", " + image, "\n");
}

absl::Status Await(Session& session, const json::Value& build,
                   const Options& options, std::string_view goal) {
  ABSL_ASSIGN_OR_RETURN(
      const json::Value last,
      Follow(session, build, options.progress,
             [&](const json::Value& now) -> absl::StatusOr<Progress> {
               const json::Value& status = json::At(now, {"status"});
               const std::string_view phase = json::StringAt(status, {"phase"});
               const std::string line = absl::StrCat(
                   engine::ObjectId::Of(now).name, " ",
                   phase.empty() ? "New" : phase, ": ",
                   json::StringAt(engine::ConditionOf(now, "Ready"),
                                  {"message"}));
               if (json::At(status, {"completionTimestamp"}).is_null() ||
                   phase == goal)
                 return Progress{line, phase == goal};
               return absl::AbortedError(Printable(absl::StrCat(
                   line, "\n", json::StringAt(status, {"logSnippet"}))));
             }));
  session.Print({{"build", json::At(last, {"metadata", "name"})},
                 {"phase", json::At(last, {"status", "phase"})},
                 {"image", json::At(last, {"status", "image"})}},
                ToText);
  return absl::OkStatus();
}

absl::Status Start(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  const std::string& ns = session->client().config().ns;
  ABSL_ASSIGN_OR_RETURN(
      const json::Value config,
      session->Get({engine::kApiVersion, "BuildConfig"}, ns, options.name));
  // One that has not been answered yet will build what there is by then.
  std::string request(RequestOf(config));
  if (request.empty() ||
      request == json::StringAt(config, {"status", "request"})) {
    request = os::RandomHex(16);
    json::Value patch;
    json::Ensure(patch, {"metadata", "annotations", kRequestAnnotation}) =
        request;
    ABSL_RETURN_IF_ERROR(session->Patch(config, patch));
  }
  // Someone else's request may have replaced ours, and is as good.
  ABSL_ASSIGN_OR_RETURN(
      const json::Value answered,
      Follow(*session, config, options.progress,
             [&](const json::Value& now) -> absl::StatusOr<Progress> {
               if (RequestOf(now) == json::StringAt(now, {"status", "request"}))
                 return Progress{"The build is made.", true};
               const json::Object ready = Summary(now, "Ready");
               return Progress{json::StringAt(ready, {"ready"}) == "False"
                                   ? ReadyText(ready)
                                   : "A build is asked for."};
             }));
  if (options.progress.no_wait) {
    session->Print({{"build", options.name}, {"phase", "Requested"}}, ToText);
    return absl::OkStatus();
  }
  json::Value build = engine::Named(
      {engine::kApiVersion, "Build"},
      absl::StrCat(options.name, "-",
                   json::IntAt(answered, {"status", "lastVersion"})));
  json::Ensure(build, {"metadata", "namespace"}) = ns;
  return Await(*session, build, options, "Complete");
}

absl::Status Cancel(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ABSL_ASSIGN_OR_RETURN(
      const json::Value build,
      session->Get({engine::kApiVersion, "Build"},
                   session->client().config().ns, options.name));
  json::Value patch;
  json::Ensure(patch, {"spec", "cancelled"}) = true;
  ABSL_RETURN_IF_ERROR(session->Patch(build, patch));
  return Await(*session, build, options, "Cancelled");
}

}  // namespace

void AddBuild(serving::Flags& program, Commands& commands) {
  serving::Flags build = program.Subcommand("build", "Start and cancel builds");
  const auto add = [&](const char* verb, const char* help, const char* noun,
                       absl::Status (*run)(const Options&)) {
    const auto options = std::make_shared<Options>();
    serving::Flags flags = build.Subcommand(verb, help);
    flags.Add(noun, options->name, "Its name");
    options->progress.AddTo(flags);
    options->session.AddTo(flags);
    commands.push_back({flags, [=] { return run(*options); }});
  };
  add("start", "Have a BuildConfig make a Build, and wait for its end",
      "CONFIG", Start);
  add("cancel", "Stop a Build", "BUILD", Cancel);
}

}  // namespace trimtab::cli
