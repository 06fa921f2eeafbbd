// trimtab admission test FILE | audit
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "cli/line.h"
#include "cli/manifests.h"
#include "cli/summary.h"
#include "libs/kube/kind_names.h"
#include "libs/kube/rules.h"
#include "libs/os/wait.h"
#include "libs/serving/call.h"
#include "trimtab/admission/v1/admission.grpc.pb.h"

namespace trimtab::cli {
namespace {

namespace v1 = admission::v1;
using Stub = v1::Admission::Stub;

struct Options {
  SessionOptions session;
  std::string hook;
  std::string file;
};

// Puts objects before the hooks, and collects what they say.
class Trial {
 public:
  explicit Trial(Session& session) : session_(session) {}

  absl::Status Open(const std::string& only) {
    const engine::Kind kind = {engine::kApiVersion, "AdmissionHook"};
    if (only.empty()) {
      ABSL_ASSIGN_OR_RETURN(hooks, session_.List(kind, ""));
    } else {
      ABSL_ASSIGN_OR_RETURN(hooks.emplace_back(), session_.Get(kind, "", only));
    }
    if (hooks.empty()) return absl::NotFoundError("there is no AdmissionHook");
    // As the API server calls them: by name, the mutating ones first.
    std::ranges::stable_sort(hooks, {}, [](const json::Value& it) {
      return json::StringAt(it, {"spec", "type"});
    });
    for (const json::Value& hook : hooks) {
      if (json::ArrayAt(hook, {"spec", "matchConditions"}).empty()) continue;
      notes.emplace_back("the match conditions of " +
                         engine::ObjectId::Of(hook).name +
                         " are not applied: only the API server can");
    }
    return Connect();
  }

  // Adds a result with the `verdict` allowed, changed, denied, failed or
  // skipped.
  absl::Status Try(const json::Value& hook, const json::Value& object,
                   bool exists) {
    // The token lasts ten minutes.
    if (os::Monotonic() > connected_at_ + absl::Minutes(5))
      ABSL_RETURN_IF_ERROR(Connect());
    v1::EvaluateRequest request;
    request.set_hook(engine::ObjectId::Of(hook).name);
    request.set_object(json::Serialize(object));
    request.set_exists(exists);
    Stub stub(line_->channel());
    const auto reply =
        serving::Call(stub, &Stub::Evaluate, request,
                      {.token = line_->token(), .timeout = absl::Seconds(40)});
    if (absl::IsUnavailable(reply.status()) ||
        absl::IsPermissionDenied(reply.status()))
      return reply.status();
    json::Value& result = results.emplace_back(
        json::Object{{"object", engine::ObjectId::Of(object).ToString()},
                     {"hook", request.hook()}});
    reply.ok()
        ? Describe(*reply, result)
        : json::MergePatch(result, {{"verdict", "failed"},
                                    {"message", reply.status().message()}});
    return absl::OkStatus();
  }

  std::vector<json::Value> hooks;
  json::Array results;
  json::Array notes;

 private:
  absl::Status Connect() {
    ABSL_ASSIGN_OR_RETURN(const auto leases,
                          session_.List({"coordination.k8s.io/v1", "Lease"},
                                        session_.options().suite_namespace,
                                        "!trimtab.io/authority"));
    const auto own = std::ranges::find(
        leases, "trimtab-admission", [](const json::Value& it) {
          return json::StringAt(it, {"metadata", "name"});
        });
    ABSL_ASSIGN_OR_RETURN(
        line_, Line::Open(session_, "admission",
                          own == leases.end() ? nullptr : ReadLease(*own)));
    connected_at_ = os::Monotonic();
    return absl::OkStatus();
  }

  static void Describe(const v1::EvaluateResponse& reply, json::Value& result) {
    const v1::ReviewResponse& answer = reply.answer();
    json::Array causes;
    for (const v1::Cause& cause : answer.causes())
      causes.push_back(
          {{"field", cause.field()}, {"message", cause.message()}});
    json::MergePatch(
        result,
        {{"verdict", !reply.skipped().empty() ? "skipped"
                     : answer.verdict() == v1::ReviewResponse::VERDICT_DENY
                         ? "denied"
                     : reply.patch().empty() ? "allowed"
                                             : "changed"},
         {"message", reply.skipped() + answer.message()},
         {"causes", causes},
         {"warnings",
          json::Array(answer.warnings().begin(), answer.warnings().end())},
         {"patch", json::Parse(reply.patch()).value_or(json::Array())}});
  }

  Session& session_;
  std::unique_ptr<Line> line_;
  absl::Time connected_at_;
};

bool IsRefused(const json::Value& result) {
  const std::string_view verdict = json::StringAt(result, {"verdict"});
  return verdict == "denied" || verdict == "failed";
}

// Returns how many objects it tried.
absl::StatusOr<size_t> Test(Session& session, Trial& trial,
                            std::vector<json::Value> objects) {
  for (json::Value& object : objects) {
    const engine::Kind kind = engine::Kind::Of(object);
    const auto resource = session.cluster().Resolve(
        cluster::MakeKind(kind.api_version, kind.kind), {});
    if (resource.ok() && (*resource)->namespaced &&
        json::StringAt(object, {"metadata", "namespace"}).empty())
      json::Ensure(object, {"metadata", "namespace"}) =
          session.client().config().ns;
    for (const json::Value& hook : trial.hooks)
      ABSL_RETURN_IF_ERROR(trial.Try(hook, object, false));
  }
  return objects.size();
}

absl::StatusOr<size_t> Audit(Session& session, Trial& trial) {
  ABSL_ASSIGN_OR_RETURN(const auto resources,
                        kube::ListableResources(session.client()));
  std::set<std::string> tried;
  for (const json::Value& hook : trial.hooks) {
    const json::Array& rules = json::ArrayAt(hook, {"spec", "rules"});
    std::set<std::string> listed;
    for (const kube::Resource& resource : resources) {
      if ((!kube::RulesMatch(rules, resource, "CREATE") &&
           !kube::RulesMatch(rules, resource, "UPDATE")) ||
          !listed
               .insert(absl::StrCat(resource.plural, ".",
                                    kube::GroupOf(resource.api_version)))
               .second) {
        continue;
      }
      const auto objects = session.List({resource.api_version, resource.kind},
                                        session.options().kubectl.ns);
      if (!objects.ok()) {
        trial.results.push_back({{"object", resource.plural},
                                 {"hook", engine::ObjectId::Of(hook).name},
                                 {"verdict", "failed"},
                                 {"message", objects.status().message()}});
        continue;
      }
      for (const json::Value& object : *objects) {
        ABSL_RETURN_IF_ERROR(trial.Try(hook, object, true));
        if (json::StringAt(trial.results.back(), {"verdict"}) != "skipped")
          tried.insert(engine::ObjectId::Of(object).ToString());
        if (!IsRefused(trial.results.back())) trial.results.pop_back();
      }
    }
  }
  return tried.size();
}

std::string ToText(const json::Value& report) {
  std::string text;
  for (const json::Value& result : json::ArrayAt(report, {"results"})) {
    const std::string_view message = json::StringAt(result, {"message"});
    absl::StrAppend(
        &text, Cell(result, "object"), ": ", Cell(result, "verdict"),
        json::StringAt(result, {"verdict"}) == "failed" ? " for " : " by ",
        Cell(result, "hook"), message.empty() ? "" : ": ", message, "\n");
    for (const json::Value& cause : json::ArrayAt(result, {"causes"}))
      absl::StrAppend(&text, "  ", Cell(cause, "field"), ": ",
                      Cell(cause, "message"), "\n");
    for (const std::string& warning : json::StringsAt(result, {"warnings"}))
      absl::StrAppend(&text, "  warning: ", warning, "\n");
    for (const json::Value& change : json::ArrayAt(result, {"patch"})) {
      const json::Value& value = json::At(change, {"value"});
      absl::StrAppend(
          &text, "  ", Cell(change, "op"), " ", Cell(change, "path"),
          value.is_null() ? "" : " " + json::Serialize(value), "\n");
    }
  }
  return absl::StrCat(text, Cell(report, "refused"), " of ",
                      Cell(report, "tried"), " objects would be refused.\n",
                      NotesText(report));
}

absl::Status Run(const Options& options, bool audit) {
  std::vector<json::Value> manifests;
  if (!audit) {
    ABSL_ASSIGN_OR_RETURN(manifests, ReadManifests(options.file));
  }
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  Trial trial(*session);
  ABSL_RETURN_IF_ERROR(trial.Open(options.hook));
  ABSL_ASSIGN_OR_RETURN(const size_t tried,
                        audit ? Audit(*session, trial)
                              : Test(*session, trial, std::move(manifests)));
  std::set<std::string_view> refused;
  for (const json::Value& result : trial.results) {
    if (IsRefused(result)) refused.insert(json::StringAt(result, {"object"}));
  }
  session->Print({{"results", trial.results},
                  {"tried", tried},
                  {"refused", refused.size()},
                  {"notes", trial.notes}},
                 ToText);
  return refused.empty()
             ? absl::OkStatus()
             : absl::FailedPreconditionError("not every object passes");
}

}  // namespace

void AddAdmission(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags admission = program.Subcommand(
      "admission", "Ask AdmissionHooks about objects, and write nothing");
  options->session.AddTo(admission);
  admission.Add("--hook", options->hook, "Only this one");
  serving::Flags test =
      admission.Subcommand("test", "Try manifests, as if they were created");
  test.Add("FILE", options->file, "YAML or JSON; - for standard input");
  commands.push_back({test, [=] { return Run(*options, false); }});
  commands.push_back(
      {admission.Subcommand("audit",
                            "List the existing objects that would be denied"),
       [=] { return Run(*options, true); }});
}

}  // namespace trimtab::cli
