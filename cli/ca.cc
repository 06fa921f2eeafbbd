// trimtab ca rotate NAME
#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "libs/os/process.h"

namespace trimtab::cli {
namespace {

struct Options {
  SessionOptions session;
  ProgressOptions progress;
  std::string name;
  bool roll_back = false;
  bool skip_gate = false;
  bool emergency = false;
  bool follow = false;
};

// What to ask for, and where the status shows that it has been heard.
struct Request {
  json::Value patch;
  std::function<bool(const json::Value& status)> heard =
      [](const json::Value&) { return true; };
};

bool IsStable(const json::Value& authority) {
  return json::StringAt(authority, {"status", "phase"}) == "Stable";
}

absl::StatusOr<Request> Compose(const Options& options,
                                const json::Value& authority) {
  if (options.roll_back + options.skip_gate + options.emergency +
          options.follow >
      1)
    return absl::InvalidArgumentError(
        "give at most one of --roll-back, --skip-gate, --emergency and "
        "--follow");
  if (json::StringAt(authority, {"spec", "backend"}) != "selfManaged")
    return absl::FailedPreconditionError(
        "only an authority with the backend selfManaged rotates");
  if ((options.roll_back || options.skip_gate) && IsStable(authority))
    return absl::FailedPreconditionError("no rotation is running");
  Request request;
  const std::string token = os::RandomHex(16);
  if (options.emergency) {
    json::Ensure(request.patch, {"spec", "emergencyCut"}) = token;
    request.heard = [=](const json::Value& status) {
      return absl::c_linear_search(json::StringsAt(status, {"emergencyCuts"}),
                                   token);
    };
  } else if (options.skip_gate) {
    json::Ensure(request.patch,
                 {"metadata", "annotations", "trimtab.io/skip-gate"}) =
        absl::StrCat(json::IntAt(authority, {"status", "epoch"}));
  } else if (!options.follow) {
    const char* annotation =
        options.roll_back ? "trimtab.io/roll-back" : "trimtab.io/force-rotate";
    json::Ensure(request.patch, {"metadata", "annotations", annotation}) =
        token;
    request.heard = [=](const json::Value& status) {
      return json::StringAt(status, {"honoured", annotation}) == token;
    };
  }
  return request;
}

Progress Judge(const json::Value& authority, const Request& request) {
  const json::Value& status = json::At(authority, {"status"});
  const json::Value summary = Summary(authority, "Ready");
  if (json::StringAt(summary, {"ready"}) == "False")
    return {"Not ready: " + ReadyText(summary)};
  if (IsStable(authority)) {
    if (!request.heard(status)) return {"Requested"};
    return {absl::StrCat("Stable at epoch ", Cell(status, "epoch"), " (",
                         Cell(status, "reason"), ")"),
            true};
  }
  const bool lags = !json::ArrayAt(status, {"laggards"}).empty();
  const absl::Duration left =
      engine::TimeOf(json::StringAt(status, {"deadline"})) - absl::Now();
  return {absl::StrCat(
      Cell(status, "phase"), ", epoch ", Cell(status, "epoch"),
      request.heard(status) ? "" : " (yours has not begun)", ": ",
      json::StringAt(engine::ConditionOf(authority, "Rotating"), {"message"}),
      lags ? absl::StrCat(" Whole hours left: ", absl::ToInt64Hours(left), ".")
           : "")};
}

std::string ToText(const json::Value& report) {
  const json::Value& status = json::At(report, {"status"});
  if (json::BoolAt(report, {"pending"}))
    return "Requested. Watch it with --follow.\n";
  return absl::StrCat(
      Cell(report, "object"), " signs with ", Cell(status, "fingerprint"),
      ", until ",
      Relative(engine::TimeOf(json::StringAt(status, {"notAfter"}))), ".\n");
}

absl::Status Rotate(const Options& options) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ABSL_ASSIGN_OR_RETURN(
      json::Value authority,
      session->Find("certificateauthorities.trimtab.io/" + options.name));
  ABSL_ASSIGN_OR_RETURN(const Request request, Compose(options, authority));
  if (!request.patch.is_null())
    ABSL_RETURN_IF_ERROR(session->Patch(authority, request.patch));
  ABSL_ASSIGN_OR_RETURN(authority, Follow(*session, authority, options.progress,
                                          [&](const json::Value& now) {
                                            return Judge(now, request);
                                          }));
  json::Value report = Summary(authority, "Ready");
  json::MergePatch(report, {{"status", json::At(authority, {"status"})},
                            {"pending", options.progress.no_wait}});
  session->Print(report, ToText);
  return absl::OkStatus();
}

}  // namespace

void AddCa(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags ca = program.Subcommand("ca", "Steer a CertificateAuthority");
  options->session.AddTo(ca);
  serving::Flags rotate =
      ca.Subcommand("rotate", "Replace its CA, and show each step");
  rotate.Add("NAME", options->name, "The CertificateAuthority");
  rotate.Add("--follow", options->follow,
             "Only show the rotation that is running");
  rotate.Add("--roll-back", options->roll_back,
             "Walk the running rotation backwards, through the same gates");
  rotate.Add("--skip-gate", options->skip_gate,
             "Open the current gate, whoever lags; their handshakes may fail");
  rotate.Add("--emergency", options->emergency,
             "For a stolen key: replace the CA at once; handshakes will fail");
  options->progress.AddTo(rotate);
  commands.push_back({rotate, [=] { return Rotate(*options); }});
}

}  // namespace trimtab::cli
