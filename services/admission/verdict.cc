#include "services/admission/verdict.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/json/diff.h"
#include "libs/json/validate.h"

namespace trimtab::admission {
namespace {

constexpr int kMaxCauses = 32;
constexpr int kMaxWarnings = 16;
constexpr size_t kMaxMessageBytes = 1024;
constexpr size_t kMaxObjectBytes = size_t{8} << 20;

// The API server drops a warning with a control character in it.
std::string Line(std::string_view text, size_t max_bytes = 256) {
  std::string line = engine::Shorten(text, max_bytes);
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  return line;
}

template <typename Field>
void Truncate(Field& field, int count) {
  if (field.size() > count) field.DeleteSubrange(count, field.size() - count);
}

// kubectl shows the message alone, so the causes are in it too.
std::string Explain(const v1::ReviewResponse& reply) {
  std::string text = reply.message();
  for (const v1::Cause& cause : reply.causes())
    absl::StrAppend(&text, text.empty() ? "" : "; ", cause.field(), ": ",
                    cause.message());
  return text.empty() ? "the handler gave no reason" : text;
}

}  // namespace

absl::StatusOr<Finding> Finding::Of(const HookSpec& spec,
                                    const v1::ReviewRequest& request,
                                    v1::ReviewResponse reply) {
  const bool allows = reply.verdict() == v1::ReviewResponse::VERDICT_ALLOW;
  if (!allows && reply.verdict() != v1::ReviewResponse::VERDICT_DENY)
    return absl::InternalError("its reply has no verdict");
  Finding finding;
  if (allows && !reply.object().empty()) {
    const std::string& object = reply.object();
    if (!spec.mutating || request.object().empty())
      return absl::InternalError(
          "its reply has an object, which only a mutating hook may give, and "
          "not for DELETE");
    if (object.size() > kMaxObjectBytes)
      return absl::InternalError(
          "the object in its reply is larger than 8 MiB");
    ABSL_RETURN_IF_ERROR(json::Validate(object)).SetPrepend()
        << "the object in its reply is ";
    if (!absl::StripLeadingAsciiWhitespace(object).starts_with('{'))
      return absl::InternalError(
          "the object in its reply is not a JSON object");
    ABSL_ASSIGN_OR_RETURN(
        finding.patch, json::Diff(request.object(), object,
                                  reply.complete() ? json::Omission::kRemoves
                                                   : json::Omission::kKeeps));
  }
  reply.clear_object();
  reply.set_message(engine::Shorten(reply.message(), kMaxMessageBytes));
  Truncate(*reply.mutable_causes(), kMaxCauses);
  Truncate(*reply.mutable_warnings(), kMaxWarnings);
  for (v1::Cause& cause : *reply.mutable_causes()) {
    cause.set_field(Line(cause.field()));
    cause.set_message(Line(cause.message()));
  }
  for (std::string& warning : *reply.mutable_warnings())
    warning = Line(warning);
  finding.reply = std::move(reply);
  return finding;
}

Verdict Judge(const HookSpec& spec, const v1::ReviewRequest& request,
              absl::StatusOr<Finding> finding) {
  using Mode = HookSpec::Mode;
  Verdict verdict{Result::kAllowed};
  Answer& answer = verdict.answer;
  // What would have happened, had the hook been in force.
  const auto note = [&](std::string_view what, std::string_view detail) {
    const std::string text =
        absl::StrCat(what, detail.empty() ? "" : ": ", detail);
    if (spec.mode != Mode::kAudit)
      answer.warnings.push_back(
          Line(absl::StrCat("the AdmissionHook ", spec.name, " ", text),
               kMaxMessageBytes));
    // The requester knows the Secret; readers of the audit log need not.
    answer.audit =
        Line(request.kind() == "Secret" ? what : text, kMaxMessageBytes);
  };
  if (!finding.ok()) {
    verdict.result = Result::kFailed;
    if (spec.FailsOpen()) {
      note("failed, and is ignored", finding.status().message());
      return verdict;
    }
    answer = {.allowed = false,
              .code = 500,
              .message = engine::Shorten(
                  absl::StrCat("the hook failed: ", finding.status().message()),
                  kMaxMessageBytes)};
    return verdict;
  }
  const v1::ReviewResponse& reply = finding->reply;
  const bool denies = reply.verdict() == v1::ReviewResponse::VERDICT_DENY;
  if (spec.mode != Mode::kAudit)
    answer.warnings.assign(reply.warnings().begin(), reply.warnings().end());
  if (!denies && finding->patch.empty()) return verdict;
  if (spec.mode != Mode::kEnforce) {
    verdict.result = denies ? Result::kWouldDeny : Result::kWouldChange;
    note(denies ? "would deny this" : "would change this",
         denies ? Explain(reply) : "");
  } else if (denies) {
    verdict.result = Result::kDenied;
    answer.allowed = false;
    answer.message = Explain(reply);
    answer.causes.assign(reply.causes().begin(), reply.causes().end());
  } else {
    verdict.result = Result::kChanged;
    answer.patch = std::move(finding->patch);
  }
  return verdict;
}

}  // namespace trimtab::admission
