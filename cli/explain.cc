// trimtab explain KIND/NAME
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/family.h"
#include "cli/leaders.h"
#include "cli/summary.h"
#include "libs/engine/plan.h"
#include "libs/engine/readiness.h"

namespace trimtab::cli {
namespace {

std::string StateOf(Session& session, const json::Value& child) {
  if (engine::IsDeleting(child)) return engine::DescribeDeletion(child);
  const engine::Kind kind = engine::Kind::Of(child);
  const auto resource = session.cluster().Resolve(
      cluster::MakeKind(kind.api_version, kind.kind), {});
  const bool has_status =
      resource.ok() &&
      std::ranges::count((*resource)->subresources, "status") > 0;
  return absl::StrCat(
      engine::ObjectId::Of(child).ToString(),
      engine::IsReady(child, has_status) ? " is ready" : " is not ready");
}

// What one controller has to do with `parent`.
json::Object Account(Session& session, Leaders& leaders, const Known& known,
                     const engine::Parent& parent, json::Array& notes) {
  const engine::Spec& spec = known.spec;
  json::Array children;
  for (const json::Value& child : ChildrenOf(session, spec, parent, notes))
    children.emplace_back(StateOf(session, child));
  const auto pass = leaders.Explain(known.class_name, spec.name, parent.id());
  if (!pass.ok())
    notes.emplace_back(absl::StrCat("cannot get the last pass of ", spec.name,
                                    ": ", pass.status().message()));
  return {{"name", spec.name},
          {"controller", Summary(known.object, "Ready")},
          {"children", children},
          {"lastPass", pass.value_or(nullptr)}};
}

absl::StatusOr<json::Value> Gather(Session& session,
                                   const std::string& reference) {
  ABSL_ASSIGN_OR_RETURN(json::Value object, session.Find(reference));
  const engine::Parent parent(std::move(object));
  const json::Value& metadata = json::At(parent.object(), {"metadata"});
  json::Array notes;
  json::Array accounts;
  std::set<std::string> served;
  const std::vector<Known> controllers = KnownControllers(session, notes);
  const bool all_known = notes.empty();
  Leaders leaders(session);
  for (const Known& known : controllers) {
    if (!Concerns(known.spec, parent)) continue;
    served.insert(known.spec.Finalizer());
    accounts.push_back(Account(session, leaders, known, parent, notes));
  }
  const json::Value& labels = json::At(metadata, {"labels"});
  if (const auto owner = json::StringAt(labels, {engine::kControllerLabel});
      !owner.empty()) {
    notes.emplace_back(absl::StrCat(
        "it is a child of \"", json::StringAt(labels, {engine::kParentLabel}),
        "\", under the Controller ", owner, ": explain that parent"));
  }
  if (all_known && parent.id().group != "trimtab.io") {
    if (accounts.empty())
      notes.emplace_back("no Controller has it as a parent");
    for (const json::Value& each : json::ArrayAt(metadata, {"finalizers"})) {
      const std::string finalizer(json::StringAt(each, {}));
      if (!finalizer.starts_with("trimtab.io/") || served.contains(finalizer))
        continue;
      notes.emplace_back(absl::StrCat("no Controller will remove ", finalizer,
                                      "; `trimtab release` does"));
    }
  }
  return json::Value{
      {"object", parent.id().ToString()},
      {"generation", parent.generation()},
      {"deletingSince", json::At(metadata, {"deletionTimestamp"})},
      {"finalizers", json::ArrayAt(metadata, {"finalizers"})},
      {"conditions", json::ArrayAt(parent.object(), {"status", "conditions"})},
      {"controllers", accounts},
      {"notes", notes}};
}

using Rows = std::vector<std::vector<std::string>>;

// A row for a text, or for each text of a list.
void AddRows(Rows& rows, std::string title, const json::Value& value) {
  for (const json::Value& each :
       value.is_array() ? value.get_array() : json::Array(1, value)) {
    if (const std::string_view text = json::StringAt(each, {}); !text.empty()) {
      rows.push_back({std::exchange(title, ""), std::string(text)});
    }
  }
}

std::string ToText(const json::Value& report) {
  Rows rows;
  AddRows(rows, "  Deleting since", json::At(report, {"deletingSince"}));
  AddRows(rows, "  Finalizers", json::At(report, {"finalizers"}));
  const int64_t generation = json::IntAt(report, {"generation"});
  for (const json::Value& condition : json::ArrayAt(report, {"conditions"})) {
    const bool stale =
        json::IntAt(condition, {"observedGeneration"}, generation) < generation;
    rows.push_back(
        {"  " + Cell(condition, "type"),
         absl::StrCat(Cell(condition, "status"), " (",
                      Cell(condition, "reason"),
                      "): ", Cell(condition, "message"),
                      stale ? " [from before its latest change]" : "")});
  }
  std::string text = absl::StrCat(Cell(report, "object"), "\n", Table(rows));
  for (const json::Value& account : json::ArrayAt(report, {"controllers"})) {
    const json::Value& pass = json::At(account, {"lastPass"});
    rows = {{"  Ready", ReadyText(json::At(account, {"controller"}))}};
    if (json::BoolAt(pass, {"running"}))
      rows.push_back({"  Now", "a pass is running"});
    for (const auto& [title, member] : {std::pair{"  Last pass", "time"},
                                        {"  Trigger", "trigger"},
                                        {"  Reply", "reply"},
                                        {"  Writes", "writes"},
                                        {"  Error", "error"},
                                        {"  Waits for", "waitingFor"},
                                        {"  Conflicts", "conflicts"},
                                        {"  Next pass", "nextPass"}}) {
      AddRows(rows, title, json::At(pass, {member}));
    }
    if (json::IntAt(pass, {"failures"}) > 0)
      rows.push_back({"  Failures in a row", Cell(pass, "failures")});
    AddRows(rows, "  Children", json::At(account, {"children"}));
    absl::StrAppend(&text, "\nController ", Cell(account, "name"), "\n",
                    Table(rows));
  }
  return text + NotesText(report);
}

}  // namespace

void AddExplain(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<SessionOptions>();
  const auto reference = std::make_shared<std::string>();
  serving::Flags flags =
      program.Subcommand("explain", "Say why an object is as it is");
  flags.Add("OBJECT", *reference, "KIND/NAME");
  options->AddTo(flags);
  commands.push_back({flags, [=]() -> absl::Status {
                        ABSL_ASSIGN_OR_RETURN(const auto session,
                                              Session::Open(*options));
                        ABSL_ASSIGN_OR_RETURN(const json::Value report,
                                              Gather(*session, *reference));
                        session->Print(report, ToText);
                        return absl::OkStatus();
                      }});
}

}  // namespace trimtab::cli
