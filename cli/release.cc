// trimtab release KIND/NAME
#include <set>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/command.h"
#include "cli/family.h"
#include "cli/summary.h"
#include "libs/cluster/membership.h"

namespace trimtab::cli {
namespace {

struct Options {
  SessionOptions session;
  std::string reference;
  std::vector<std::string> members;
  bool dry_run = false;
};

// The children that only the finalizers would have deleted.
json::Array LeftBehind(Session& session, const engine::Parent& parent,
                       json::Array& notes) {
  json::Array left;
  for (const Known& known : KnownControllers(session, notes)) {
    if (!parent.HasFinalizer(known.spec.Finalizer())) continue;
    for (const json::Value& child :
         ChildrenOf(session, known.spec, parent, notes)) {
      const engine::ObjectId id = engine::ObjectId::Of(child);
      if (!parent.CanOwn(id.ns) && !engine::IsRetained(child))
        left.emplace_back(id.ToString());
    }
  }
  return left;
}

// Nothing else would, once the parent has gone.
absl::Status Unprotect(Session& session, const engine::Parent& parent) {
  for (const auto& [key, record] :
       json::ObjectAt(parent.object(), {"metadata", "annotations"})) {
    if (!key.starts_with(engine::kRecordAnnotationPrefix) ||
        !json::BoolAt(json::Parse(json::StringAt(record, {})).value_or(nullptr),
                      {"protects"}))
      continue;
    const std::string name(
        absl::StripPrefix(key, engine::kRecordAnnotationPrefix));
    json::Value controller;
    if (!name.starts_with("suite.")) {
      ABSL_ASSIGN_OR_RETURN(
          controller,
          session.Get({engine::kApiVersion, "Controller"}, "", name));
    }
    for (const engine::Kind& kind : ProtectableKinds(controller)) {
      ABSL_ASSIGN_OR_RETURN(
          const auto children,
          session.List(kind, parent.id().ns,
                       engine::ChildSelector({.name = name}, parent)));
      for (const json::Value& child : children) {
        if (engine::IsProtected(child))
          ABSL_RETURN_IF_ERROR(session.Unfinalize(child).status());
      }
    }
  }
  return absl::OkStatus();
}

bool IsPropagation(const engine::ObjectId& id) {
  return id.group == "trimtab.io" && id.kind.ends_with("Propagation");
}

// Has the federation service write tombstones for the members, in place of
// waiting.
absl::StatusOr<json::Value> Abandon(Session& session,
                                    const engine::Parent& parent,
                                    const Options& options) {
  if (!IsPropagation(parent.id()))
    return absl::InvalidArgumentError(
        "--member is for a Propagation or a ClusterPropagation");
  std::set<std::string> members = absl::StrSplit(
      json::StringAt(parent.object(),
                     {"metadata", "annotations", cluster::kAbandonAnnotation}),
      ',', absl::SkipEmpty());
  const json::Value inventory =
      json::Parse(
          json::StringAt(parent.object(), {"metadata", "annotations",
                                           cluster::kInventoryAnnotation}))
          .value_or(nullptr);
  for (const std::string& member : options.members) {
    const json::Array& entries =
        json::ArrayAt(parent.object(), {"status", "members"});
    const auto* entry = std::ranges::find(
        entries, member,
        [](const json::Value& it) { return json::StringAt(it, {"name"}); });
    if (parent.deleting()
            ? json::At(inventory, {"members", member}).is_null()
            : entry == entries.end() ||
                  json::StringAt(*entry, {"reason"}) != "RemovalPending") {
      return absl::FailedPreconditionError(
          absl::StrCat(parent.id().ToString(),
                       " does not wait to remove copies from ", member));
    }
    members.insert(member);
  }
  json::Value patch;
  json::Ensure(patch,
               {"metadata", "annotations", cluster::kAbandonAnnotation}) =
      absl::StrJoin(members, ",");
  if (!options.dry_run)
    ABSL_RETURN_IF_ERROR(session.Patch(parent.object(), patch));
  return json::Value{
      {"object", parent.id().ToString()},
      {"dryRun", options.dry_run},
      {"abandoned", json::Array(members.begin(), members.end())}};
}

absl::StatusOr<json::Value> Release(Session& session, const Options& options) {
  ABSL_ASSIGN_OR_RETURN(json::Value object, session.Find(options.reference));
  const engine::Parent parent(std::move(object));
  if (!options.members.empty()) return Abandon(session, parent, options);
  if (!parent.deleting()) {
    return absl::FailedPreconditionError(
        parent.id().ToString() + " is not being deleted: delete it first");
  }
  json::Array notes;
  const json::Array left = LeftBehind(session, parent, notes);
  if (IsPropagation(parent.id()))
    notes.emplace_back(
        "its copies stay on the members for good; with --member, they go when "
        "the member is back");
  if (!options.dry_run) ABSL_RETURN_IF_ERROR(Unprotect(session, parent));
  ABSL_ASSIGN_OR_RETURN(const json::Array removed,
                        session.Unfinalize(parent.object(), options.dry_run));
  json::Array others;
  for (const json::Value& each :
       json::ArrayAt(parent.object(), {"metadata", "finalizers"})) {
    if (!absl::c_linear_search(removed, each)) others.push_back(each);
  }
  return json::Value{{"object", parent.id().ToString()},
                     {"dryRun", options.dry_run},
                     {"removed", removed},
                     {"stillHeldBy", others},
                     {"leftBehind", left},
                     {"notes", notes}};
}

std::string ToText(const json::Value& report) {
  std::string text;
  const auto add = [&](std::string_view member, std::string_view before,
                       std::string_view after) {
    for (const json::Value& each : json::ArrayAt(report, {member})) {
      absl::StrAppend(&text, before, json::StringAt(each, {}), after, "\n");
    }
  };
  add("removed",
      json::BoolAt(report, {"dryRun"}) ? "Would remove " : "Removed ",
      absl::StrCat(" from ", Cell(report, "object"), ", with no cleanup."));
  add("abandoned",
      Cell(report, "object") + (json::BoolAt(report, {"dryRun"})
                                    ? " would not wait for "
                                    : " does not wait for "),
      ". A tombstone removes its copies when it is back.");
  if (text.empty())
    text = Cell(report, "object") + " has no finalizer of Trimtab's.\n";
  add("leftBehind", "Left behind: ", "");
  add("stillHeldBy", "Still held by ", ", which is not Trimtab's.");
  return text + NotesText(report);
}

}  // namespace

void AddRelease(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags = program.Subcommand(
      "release", "Let a deleted object go without its cleanup");
  flags.Add("OBJECT", options->reference, "KIND/NAME");
  flags.Add("--member", options->members,
            "For a Propagation: only stop waiting for this member, and clean "
            "it later; may be repeated");
  flags.Add("--dry-run", options->dry_run, "Only say what would happen");
  options->session.AddTo(flags);
  commands.push_back({flags, [=]() -> absl::Status {
                        ABSL_ASSIGN_OR_RETURN(const auto session,
                                              Session::Open(options->session));
                        absl::StatusOr<json::Value> report;
                        // The engine may be writing its status just then.
                        for (int tries = 0;
                             tries < 5 &&
                             (tries == 0 || absl::IsAborted(report.status()));
                             ++tries) {
                          report = Release(*session, *options);
                        }
                        ABSL_RETURN_IF_ERROR(report.status());
                        session->Print(*report, ToText);
                        return absl::OkStatus();
                      }});
}

}  // namespace trimtab::cli
