// trimtab status
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/family.h"
#include "cli/leaders.h"
#include "cli/matrix.h"
#include "cli/summary.h"
#include "libs/engine/marks.h"
#include "libs/engine/readiness.h"

namespace trimtab::cli {
namespace {

constexpr size_t kMaxShown = 20;

// Counts the Controller's parents into `row`, and adds those that are not
// ready.
absl::Status Survey(Session& session, const Known& known, json::Object& row,
                    json::Array& unready) {
  const engine::Spec& spec = known.spec;
  const std::string& chosen = session.options().kubectl.ns;
  if (!chosen.empty() && !spec.watch_namespace.empty() &&
      chosen != spec.watch_namespace)
    return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(
      const auto parents,
      session.List(spec.parent,
                   chosen.empty() ? spec.watch_namespace : chosen));
  int total = 0;
  const size_t before = unready.size();
  for (const json::Value& parent : parents) {
    if (!spec.selects(parent)) continue;
    ++total;
    json::Object summary = SummaryUnder(known, parent);
    if (spec.ready_condition.empty() || summary["ready"] == "True") continue;
    summary["controller"] = spec.name;
    unready.push_back(std::move(summary));
  }
  row["parents"] = total;
  row["notReady"] = unready.size() - before;
  return absl::OkStatus();
}

absl::StatusOr<json::Value> Gather(Session& session) {
  // Without these there is nothing to show.
  ABSL_RETURN_IF_ERROR(session.Controllers().status());
  json::Array notes;
  const std::vector<Known> controllers = KnownControllers(session, notes);
  Leaders leaders(session);
  json::Object orchestrators = leaders.leases().value_or(json::Object());
  std::set<std::string> classes;
  for (const auto& lease : orchestrators) classes.emplace(lease.key());
  for (const Known& known : controllers) classes.insert(known.class_name);
  json::Object live;
  for (const std::string& name : classes) {
    const auto list = leaders.ListControllers(name);
    json::Ensure(orchestrators[name], {"answers"}) = list.ok();
    if (!list.ok()) {
      notes.emplace_back(absl::StrCat(
          "cannot ask the orchestrator, so conditions may be out of date: ",
          list.status().message()));
      continue;
    }
    for (const json::Value& info : json::ArrayAt(*list, {"controllers"}))
      live[json::StringAt(info, {"name"})] = info;
  }

  json::Array rows;
  json::Array unready;
  for (const Known& known : controllers) {
    const json::Value& controller = known.object;
    const std::string& name = known.spec.name;
    json::Object row = Summary(controller, "Ready");
    row["name"] = name;
    row["parent"] = known.spec.parent.kind;
    row["live"] = live[name];
    if (const absl::Status status = Survey(session, known, row, unready);
        !status.ok()) {
      notes.emplace_back(absl::StrCat("cannot list the parents of ", name, ": ",
                                      status.message()));
    }
    if (const json::Value& abandoned =
            engine::ConditionOf(controller, "Abandoned");
        abandoned.is_object()) {
      notes.emplace_back(
          absl::StrCat(name, ": ", json::StringAt(abandoned, {"message"})));
    }
    rows.push_back(std::move(row));
  }
  json::Value matrix = GatherMatrix(session, notes);
  return json::Value{{"orchestrators", orchestrators},
                     {"controllers", rows},
                     {"notReady", unready},
                     {"federation", matrix},
                     {"notes", notes}};
}

std::string ToText(const json::Value& report) {
  std::vector<std::vector<std::string>> rows = {
      {"ORCHESTRATOR", "LEADER", "RENEWED", "STATE"}};
  for (const auto& [name, lease] : json::ObjectAt(report, {"orchestrators"})) {
    rows.push_back({name, Cell(lease, "leader"), Cell(lease, "renewed"),
                    json::BoolAt(lease, {"answers"}) ? "up"
                    : json::BoolAt(lease, {"alive"}) ? "holds its Lease"
                    : Cell(lease, "renewed") == "-"  ? "unknown"
                                                     : "down"});
  }
  std::string text = Table(rows);
  std::string errors;
  rows = {{"CONTROLLER", "PARENT", "PARENTS", "NOT READY", "QUEUED", "FAILING",
           "READY"}};
  for (const json::Value& row : json::ArrayAt(report, {"controllers"})) {
    const json::Value& live = json::At(row, {"live"});
    rows.push_back({Cell(row, "name"), Cell(row, "parent"),
                    Cell(row, "parents"), Cell(row, "notReady"),
                    Cell(live, "queued"), Cell(live, "failing"),
                    ReadyText(row)});
    if (json::IntAt(live, {"failing"}) > 0) {
      absl::StrAppend(&errors, "Last error of ", Cell(row, "name"), ", at ",
                      Cell(live, "lastErrorTime"), ": ",
                      Cell(live, "lastError"), "\n");
    }
  }
  absl::StrAppend(&text, "\n", Table(rows), errors.empty() ? "" : "\n", errors);
  const json::Array& unready = json::ArrayAt(report, {"notReady"});
  rows = {{"NOT READY", "REASON", "MESSAGE"}};
  for (size_t i = 0; i < std::min(unready.size(), kMaxShown); ++i) {
    rows.push_back({Cell(unready[i], "object"), Cell(unready[i], "reason"),
                    Cell(unready[i], "message")});
  }
  if (!unready.empty()) absl::StrAppend(&text, "\n", Table(rows));
  if (unready.size() > kMaxShown)
    absl::StrAppend(&text, "and ", unready.size() - kMaxShown,
                    " more; -o json lists all\n");
  return text + MatrixText(json::At(report, {"federation"})) +
         NotesText(report);
}

}  // namespace

void AddStatus(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<SessionOptions>();
  serving::Flags flags =
      program.Subcommand("status",
                         "Show the suite, its controllers, what is not ready, "
                         "and what each member has");
  options->AddTo(flags);
  commands.push_back(
      {flags, [=]() -> absl::Status {
         ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(*options));
         ABSL_ASSIGN_OR_RETURN(const json::Value report, Gather(*session));
         session->Print(report, ToText);
         return absl::OkStatus();
       }});
}

}  // namespace trimtab::cli
