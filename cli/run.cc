// trimtab run FILE -- COMMAND
#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/candidate.h"
#include "cli/command.h"
#include "libs/engine/controller.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

// Fails unless the cluster's own Controller of that name is absent or paused.
absl::Status CheckUnopposed(Session& session, const std::string& name) {
  const auto found = session.Get({engine::kApiVersion, "Controller"}, "", name);
  if (absl::IsNotFound(found.status()) ||
      absl::IsFailedPrecondition(found.status()))
    return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(found.status()).SetPrepend()
      << "cannot tell whether the Controller " << name
      << " runs in the cluster: ";
  if (engine::Parent(*found).paused()) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat(
      "the Controller ", name,
      " runs in the cluster, and the two would fight. Use `trimtab diff`, or "
      "pause it first: kubectl annotate controller ",
      name, " ", engine::kPausedAnnotation, "=true"));
}

// Prints what happens, from any thread.
class Journal {
 public:
  explicit Journal(bool as_json) : as_json_(as_json) {}

  void Note(std::string_view text) { Print({{"note", text}}, text); }

  void Pass(const engine::ObjectId& parent, const std::string& cause,
            const engine::PassResult& result,
            const std::vector<std::string>& writes) {
    std::string text = absl::StrCat(parent.ToString(), ", for ", cause);
    if (!result.reply.empty())
      absl::StrAppend(&text, "\n    reply: ", result.reply);
    for (const auto* lines : {&result.repairs, &writes}) {
      for (const std::string& line : *lines)
        absl::StrAppend(&text, "\n    ", line);
    }
    json::Object entry = {
        {"parent", parent.ToString()},
        {"cause", cause},
        {"reply", result.reply},
        {"writes", json::Array(writes.begin(), writes.end())}};
    if (!result.problem.ok()) {
      const std::string_view reason =
          engine::NameOf(engine::ReasonOf(result.problem));
      entry["reason"] = reason;
      entry["message"] = result.problem.message();
      absl::StrAppend(&text, "\n    ", reason, ": ", result.problem.message());
    }
    Print(std::move(entry), text);
  }

 private:
  void Print(json::Object entry, std::string_view text) {
    const absl::Time now = absl::Now();
    entry["time"] = absl::FormatTime(now);
    const absl::MutexLock lock(mutex_);
    std::cout << (as_json_
                      ? json::Serialize(entry)
                      : Printable(absl::StrCat(
                            absl::FormatTime("%T ", now, absl::LocalTimeZone()),
                            text)))
              << "\n"
              << std::flush;
  }

  const bool as_json_;
  absl::Mutex mutex_;
};

absl::Status Run(const CandidateOptions& options) {
  ABSL_ASSIGN_OR_RETURN(const auto candidate, Candidate::Load(options));
  const engine::Spec& spec = candidate->spec();
  // The user's own, since the Controller's account cannot read Controllers.
  ABSL_ASSIGN_OR_RETURN(const auto own, Session::Open(options.session));
  ABSL_RETURN_IF_ERROR(CheckUnopposed(*own, spec.name));
  ABSL_ASSIGN_OR_RETURN(auto reconciler, candidate->Start());
  ABSL_RETURN_IF_ERROR(CheckUnopposed(*own, spec.name));

  Journal journal(options.session.output == "json");
  journal.Note(absl::StrCat("Running ", spec.name, " against ",
                            own->client().config().server, ", until Ctrl-C."));
  engine::Controller controller(
      spec, std::move(reconciler),
      {.cluster = candidate->session().cluster(),
       .leading = [] { return true; },
       .on_pass = std::bind_front(&Journal::Pass, &journal)});
  controller.SetLeading(true);

  absl::Status rival;
  std::string told;
  while (!absl::IsAlreadyExists(rival) &&
         os::Sleep(candidate->stop(), absl::Milliseconds(500))) {
    rival = CheckUnopposed(*own, spec.name);
    controller.SetLeading(rival.ok());
    const absl::Status health = rival.ok() ? controller.report().health : rival;
    const std::string state =
        health.ok() ? absl::StrCat("Watching every ", spec.parent.kind, ".")
                    : absl::StrCat("Waiting: ", health.message());
    if (!absl::IsAlreadyExists(rival) && std::exchange(told, state) != state)
      journal.Note(state);
  }
  controller.SetLeading(false);
  if (absl::IsAlreadyExists(rival)) return rival;
  if (const auto held = controller.Holding(); held.ok() && !held->empty()) {
    journal.Note(absl::StrCat(
        "These keep the finalizer ", spec.Finalizer(),
        ", so deleting one needs this reconciler or `trimtab release`: ",
        engine::Summarize(*held)));
  }
  return candidate->Fate();
}

}  // namespace

void AddRun(serving::Flags& program, Commands& commands,
            const std::vector<std::string>& command) {
  const auto options = std::make_shared<CandidateOptions>();
  options->command = command;
  serving::Flags flags = program.Subcommand(
      "run",
      "Run a Controller and its reconciler on this machine, with your own "
      "rights, and show each pass");
  options->AddTo(flags);
  commands.push_back({flags, [=] { return Run(*options); }});
}

}  // namespace trimtab::cli
