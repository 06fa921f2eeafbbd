// trimtab diff FILE -- COMMAND
#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/candidate.h"
#include "cli/command.h"
#include "cli/rehearsal.h"
#include "cli/summary.h"
#include "libs/engine/pass.h"
#include "libs/engine/problem.h"
#include "libs/os/wait.h"

namespace trimtab::cli {
namespace {

namespace v1 = engine::v1;

struct Options {
  CandidateOptions candidate;
  bool exit_code = false;
};

// Tells a reconciler that its replies will only be shown.
class DryRun : public engine::Reconciler {
 public:
  explicit DryRun(engine::Reconciler& real) : real_(real) {}

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(auto reply, real_.Reconcile(Dry(request), stop));
    // No pass follows to tell the status.
    reply.set_provisional(false);
    for (const std::string& child : request.children()) Remember(child);
    for (const v1::Related& related : request.related()) {
      for (const std::string& object : related.objects()) Remember(object);
    }
    for (const v1::Child& child : reply.children()) Remember(child.object());
    return reply;
  }
  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request,
      const std::stop_token& stop) override {
    return real_.Finalize(Dry(request), stop);
  }
  absl::StatusOr<v1::DelegateResponse> Delegate(
      const v1::DelegateRequest& request,
      const std::stop_token& stop) override {
    return real_.Delegate(request, stop);
  }

  // Blanks the values of the Secrets that were seen since the last call,
  // wherever the reconciler has copied them.
  void Redact(json::Array& changes) {
    for (json::Value& change : changes) {
      json::Value* fields = change.as_object().if_contains("fields");
      if (fields == nullptr) continue;
      for (json::Value& field : fields->as_array()) {
        for (auto& side : field.as_object()) {
          if (side.key() == "path" || !side.value().is_string()) continue;
          std::string text(json::StringAt(side.value(), {}));
          for (const json::Value& secret : secrets_)
            engine::Redact(secret, text);
          side.value() = text;
        }
      }
    }
    secrets_.clear();
  }

 private:
  void Remember(std::string_view text) {
    json::Value object = json::Parse(text).value_or(nullptr);
    if (json::StringAt(object, {"kind"}) == "Secret")
      secrets_.push_back(std::move(object));
  }

  template <typename Request>
  static Request Dry(Request request) {
    request.set_dry_run(true);
    return request;
  }

  engine::Reconciler& real_;
  std::vector<json::Value> secrets_;
};

absl::StatusOr<json::Value> Rehearse(Candidate& candidate) {
  ABSL_ASSIGN_OR_RETURN(const auto real, candidate.Start());
  DryRun reconciler(*real);
  Rehearsal cluster(candidate.session().cluster());
  const engine::Spec& spec = candidate.spec();
  const std::stop_token stop = candidate.stop();
  engine::Views views(cluster, spec,
                      {[](auto&&...) {}, [] {}, [](const auto&) {}});
  views.Start();
  const absl::Cleanup stop_views = [&] { views.Stop(); };
  while (!views.health().ok() &&
         engine::ReasonOf(views.health()) == engine::Reason::kStarting &&
         os::Sleep(stop, absl::Milliseconds(10))) {
  }
  ABSL_RETURN_IF_ERROR(views.health());

  engine::Needs needs;
  // Every deletion is shown, whether or not the brake would hold it.
  engine::PruneBrake no_brake({.percent = 100});
  const std::function<bool()> leading = [] { return true; };
  const size_t children = views.child_count();
  const std::vector<store::ObjectPtr> parents = views.parents().InNamespace("");
  json::Array changed;
  size_t failed = 0;
  size_t pruned = 0;
  for (const store::ObjectPtr& parent : parents) {
    engine::PassResult result;
    json::Array changes;
    // The Controller in the cluster may write to it meanwhile.
    for (int attempt = 0; attempt < 5; ++attempt) {
      const store::ObjectPtr latest = views.parents().Find(parent->key());
      engine::Writer writer(cluster, spec, leading, stop);
      engine::Outlook outlook(spec, views, std::string(parent->key()), stop);
      json::Arena arena;
      result = latest ? engine::RunPass({spec, views, outlook, needs, no_brake,
                                         reconciler, writer, arena},
                                        {}, *latest)
                      : engine::PassResult();
      changes = cluster.TakeChanges();
      reconciler.Redact(changes);
      if (!absl::IsAborted(result.problem)) break;
      os::Sleep(stop, absl::Milliseconds(100));
    }
    ABSL_RETURN_IF_ERROR(candidate.Fate());
    if (stop.stop_requested()) return absl::CancelledError("interrupted");

    if (changes.empty() && result.problem.ok()) continue;
    json::Object entry = {
        {"parent", engine::ObjectId(spec.parent, parent->ns(), parent->name())
                       .ToString()},
        {"changes", changes}};
    const bool fails = !result.problem.ok() &&
                       (!result.waits || engine::ReasonOf(result.problem) ==
                                             engine::Reason::kInvalidSpec);
    if (!result.problem.ok())
      entry[fails ? "error" : "waitsFor"] = result.problem.message();
    failed += fails ? 1 : 0;
    pruned += std::ranges::count_if(changes, [](const json::Value& it) {
      return json::StringAt(it, {"action"}) == "delete";
    });
    changed.push_back(std::move(entry));
  }
  return json::Value{
      {"parents", parents.size()},
      {"changed", changed},
      {"failed", failed},
      {"braked", !engine::PruneBrake(spec.prune_limits)
                      .Admit("", pruned, children, os::Monotonic())}};
}

std::string FieldText(const json::Value& field) {
  const auto side = [&](std::string_view name) {
    return engine::Shorten(json::Serialize(json::At(field, {name})), 200);
  };
  const bool had = !json::At(field, {"before"}).is_null();
  const bool has = !json::At(field, {"after"}).is_null();
  return absl::StrCat("    ",
                      !had   ? "+ "
                      : !has ? "- "
                             : "~ ",
                      Cell(field, "path"), ": ", had ? side("before") : "",
                      had && has ? " -> " : "", has ? side("after") : "", "\n");
}

std::string ToText(const json::Value& report) {
  std::string text;
  size_t changing = 0;
  for (const json::Value& entry : json::ArrayAt(report, {"changed"})) {
    absl::StrAppend(&text, Cell(entry, "parent"), "\n");
    changing += json::ArrayAt(entry, {"changes"}).empty() ? 0 : 1;
    for (const json::Value& change : json::ArrayAt(entry, {"changes"})) {
      absl::StrAppend(&text, "  ", Cell(change, "action"), " ",
                      Cell(change, "object"), "\n");
      for (const json::Value& field : json::ArrayAt(change, {"fields"}))
        text += FieldText(field);
    }
    for (const auto& [member, title] :
         {std::pair{"error", "  fails: "}, {"waitsFor", "  waits: "}}) {
      if (json::At(entry, {member}).is_string())
        absl::StrAppend(&text, title, Cell(entry, member), "\n");
    }
  }
  if (json::BoolAt(report, {"braked"}))
    text += "The prune brake would hold these deletions back.\n";
  return absl::StrCat(text, changing, " of ", Cell(report, "parents"),
                      " would change.\n");
}

absl::Status Diff(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto candidate,
                        Candidate::Load(options.candidate));
  ABSL_ASSIGN_OR_RETURN(const json::Value report, Rehearse(*candidate));
  candidate->session().Print(report, ToText);
  if (json::At(report, {"failed"}) != 0)
    return absl::AbortedError(Cell(report, "failed") +
                              " of the passes would fail");
  const bool changes = std::ranges::any_of(
      json::ArrayAt(report, {"changed"}), [](const json::Value& it) {
        return !json::ArrayAt(it, {"changes"}).empty();
      });
  return options.exit_code && changes
             ? absl::AbortedError("something would change")
             : absl::OkStatus();
}

}  // namespace

void AddDiff(serving::Flags& program, Commands& commands,
             const std::vector<std::string>& command) {
  const auto options = std::make_shared<Options>();
  options->candidate.command = command;
  serving::Flags flags = program.Subcommand(
      "diff",
      "Show what a reconciler would change for every live parent, in a dry run "
      "with your own rights");
  flags.Add("--exit-code", options->exit_code, "Fail if anything would change");
  options->candidate.AddTo(flags);
  commands.push_back({flags, [=] { return Diff(*options); }});
}

}  // namespace trimtab::cli
