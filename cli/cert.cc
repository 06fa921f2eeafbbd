// trimtab cert inspect|renew NAME
#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "libs/os/process.h"
#include "libs/pki/issue.h"

namespace trimtab::cli {
namespace {

constexpr char kRenewAnnotation[] = "trimtab.io/force-renew";

struct Options {
  SessionOptions session;
  ProgressOptions progress;
  std::string name;
};

json::Value Describe(const pki::Certificate& certificate) {
  const pki::Profile profile = certificate.profile();
  json::Array names;
  for (const auto* each :
       {&profile.dns_names, &profile.ip_addresses, &profile.uris})
    names.insert(names.end(), each->begin(), each->end());
  json::Array usages;
  for (const pki::Usage usage : profile.usages)
    usages.emplace_back(NameOf(usage));
  return {{"subject", profile.SubjectText()},
          {"names", names},
          {"usages", usages},
          {"key", certificate.key_spec().ToString()},
          {"notAfter", engine::Timestamp(certificate.validity().not_after)},
          {"fingerprint", certificate.Fingerprint()}};
}

// From the Secret itself, not from what the status says of it.
absl::Status Examine(const json::Value& secret, json::Value& report) {
  const auto data = [&](std::string_view key) {
    std::string text;
    absl::Base64Unescape(json::StringAt(secret, {"data", key}), &text);
    return text;
  };
  ABSL_ASSIGN_OR_RETURN(const auto chain,
                        pki::Certificate::ParseAll(data("tls.crt")),
                        _.SetPrepend() << "tls.crt: ");
  json::Ensure(report, {"leaf"}) = Describe(chain.front());
  ABSL_ASSIGN_OR_RETURN(const auto roots,
                        pki::Certificate::ParseAll(data("ca.crt")),
                        _.SetPrepend() << "ca.crt: ");
  json::Array& trust = json::Ensure(report, {"trust"}).emplace_array();
  for (const pki::Certificate& root : roots) trust.push_back(Describe(root));
  ABSL_RETURN_IF_ERROR(
      pki::Holder::Parse({data("tls.crt"), data("tls.key")}).status());
  return pki::Verify(chain, roots, absl::Now());
}

json::Value Inspect(Session& session, const json::Value& certificate) {
  json::Value report = Summary(certificate, "Ready");
  const std::string name(json::StringAt(certificate, {"spec", "secretName"}));
  json::MergePatch(report,
                   {{"authority", json::At(certificate, {"spec", "authority"})},
                    {"secret", name},
                    {"status", json::At(certificate, {"status"})}});
  const auto secret =
      session.Get({"v1", "Secret"}, engine::ObjectId::Of(certificate).ns, name);
  if (secret.ok()) {
    const absl::Status verdict = Examine(*secret, report);
    json::Ensure(report, {"verified"}) =
        verdict.ok() ? "yes" : absl::StrCat("no: ", verdict.message());
  } else {
    json::Ensure(report, {"notes"}) =
        json::Array(1, json::Value(absl::StrCat("cannot read the Secret: ",
                                                secret.status().message())));
  }
  return report;
}

std::string ToText(const json::Value& report) {
  const json::Value& leaf = json::At(report, {"leaf"});
  const json::Value& status = json::At(report, {"status"});
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const char* label, std::string_view text) {
    if (!text.empty()) rows.push_back({label, std::string(text)});
  };
  const auto when = [](const json::Value& holder, std::string_view member) {
    const std::string_view text = json::StringAt(holder, {member});
    return text.empty() ? "" : Relative(engine::TimeOf(text));
  };
  add("Ready:", ReadyText(report));
  add("Authority:", Cell(report, "authority"));
  add("Secret:", Cell(report, "secret"));
  add("Subject:", json::StringAt(leaf, {"subject"}));
  add("Names:", absl::StrJoin(json::StringsAt(leaf, {"names"}), ", "));
  add("Usages:", absl::StrJoin(json::StringsAt(leaf, {"usages"}), ", "));
  add("Key:", json::StringAt(leaf, {"key"}));
  add("SHA-256:",
      json::StringAt(leaf.is_null() ? status : leaf, {"fingerprint"}));
  add("Expires:", when(leaf.is_null() ? status : leaf, "notAfter"));
  add("Renews:", when(status, "renewalTime"));
  if (!json::StringAt(status, {"reason"}).empty())
    add("Revision:", absl::StrCat(Cell(status, "revision"), " (",
                                  Cell(status, "reason"), ")"));
  for (const json::Value& root : json::ArrayAt(report, {"trust"}))
    add("Trusts:", absl::StrCat(Cell(root, "subject"), ", until ",
                                when(root, "notAfter")));
  add("Verified:", json::StringAt(report, {"verified"}));
  return Cell(report, "object") + "\n" + Table(rows) + NotesText(report);
}

absl::StatusOr<Progress> Judge(const json::Value& certificate,
                               const std::string& token) {
  const json::Value summary = Summary(certificate, "Ready");
  if (const json::Value& refused =
          engine::ConditionOf(certificate, "ForceUnsupported");
      !refused.is_null())
    return absl::FailedPreconditionError(json::StringAt(refused, {"message"}));
  if (json::StringAt(certificate, {"status", "honoured", kRenewAnnotation}) !=
      token) {
    return Progress{json::StringAt(summary, {"ready"}) == "True"
                        ? "Requested"
                        : "Requested, but it is not ready: " +
                              ReadyText(summary)};
  }
  const json::Value& rollout = engine::ConditionOf(certificate, "RolledOut");
  if (json::StringAt(rollout, {"status"}) == "False")
    return Progress{absl::StrCat("Issued; waiting: ",
                                 json::StringAt(rollout, {"message"}))};
  return Progress{"Renewed", true};
}

absl::Status Run(const Options& options, bool renew) {
  ABSL_ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ABSL_ASSIGN_OR_RETURN(
      json::Value certificate,
      session->Find("certificates.trimtab.io/" + options.name));
  if (renew) {
    const std::string token = os::RandomHex(16);
    json::Value patch;
    json::Ensure(patch, {"metadata", "annotations", kRenewAnnotation}) = token;
    ABSL_RETURN_IF_ERROR(session->Patch(certificate, patch));
    ABSL_ASSIGN_OR_RETURN(
        certificate,
        Follow(*session, certificate, options.progress,
               [&](const json::Value& now) { return Judge(now, token); }));
  }
  session->Print(Inspect(*session, certificate), ToText);
  return absl::OkStatus();
}

}  // namespace

void AddCert(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags cert =
      program.Subcommand("cert", "Look at a Certificate, or renew it");
  options->session.AddTo(cert);
  serving::Flags inspect =
      cert.Subcommand("inspect", "Show and verify what its Secret holds");
  serving::Flags renew =
      cert.Subcommand("renew", "Have it issued anew, and wait for that");
  inspect.Add("NAME", options->name, "The Certificate");
  renew.Add("NAME", options->name, "The Certificate");
  options->progress.AddTo(renew);
  commands.push_back({inspect, [=] { return Run(*options, false); }});
  commands.push_back({renew, [=] { return Run(*options, true); }});
}

}  // namespace trimtab::cli
