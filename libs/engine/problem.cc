#include "libs/engine/problem.h"

#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace trimtab::engine {
namespace {

constexpr std::string_view kReasonPayload = "trimtab.io/reason";

constexpr auto kNames = std::to_array<std::string_view>(
    {"Reconciled", "ReconcilerFailed", "ReconcilerUnreachable", "InvalidSpec",
     "InvalidReply", "WriteFailed", "ChildConflict", "WaitingForChildren",
     "WaitingForRestore", "PruneBraked", "Finalizing", "Paused", "Starting",
     "Forbidden", "KindNotServed", "Unreachable"});
static_assert(kNames.size() == static_cast<size_t>(Reason::kUnreachable) + 1);

}  // namespace

std::string_view NameOf(Reason reason) {
  return kNames[static_cast<size_t>(reason)];
}

bool IsEngineReason(std::string_view name) {
  return absl::c_linear_search(kNames, name);
}

absl::Status Problem(Reason reason, const absl::Status& cause) {
  absl::Status problem = cause;
  problem.SetPayload(kReasonPayload, absl::Cord(NameOf(reason)));
  return problem;
}

absl::Status Problem(Reason reason, std::string_view message) {
  return Problem(reason, absl::FailedPreconditionError(message));
}

Reason ReasonOf(const absl::Status& problem) {
  const auto name = problem.GetPayload(kReasonPayload);
  if (!name) return Reason::kWriteFailed;
  return static_cast<Reason>(absl::c_find(kNames, std::string(*name)) -
                             kNames.begin());
}

bool IsTransient(const absl::Status& problem) {
  switch (ReasonOf(problem)) {
    case Reason::kReconcilerUnreachable:
    case Reason::kStarting:
    case Reason::kUnreachable:
      return true;
    case Reason::kWriteFailed:
      return absl::IsUnavailable(problem) || absl::IsAborted(problem) ||
             absl::IsCancelled(problem) || absl::IsDeadlineExceeded(problem) ||
             absl::IsResourceExhausted(problem);
    default:
      return false;
  }
}

std::string Summarize(std::span<const std::string> lines) {
  constexpr size_t kShown = 3;
  if (lines.size() <= kShown) return absl::StrJoin(lines, "; ");
  return absl::StrCat(absl::StrJoin(lines.first(kShown), "; "), "; and ",
                      lines.size() - kShown, " more");
}

std::string Shorten(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  size_t end = max_bytes - 3;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return absl::StrCat(text.substr(0, end), "...");
}

void Redact(const json::Value& object, std::string& message) {
  if (json::StringAt(object, {"kind"}) != "Secret") return;
  for (const char* field : {"data", "stringData"}) {
    for (const auto& member : json::ObjectAt(object, {field})) {
      const std::string_view stored = json::StringAt(member.value(), {});
      std::string decoded;
      if (!absl::Base64Unescape(stored, &decoded)) decoded.clear();
      for (const std::string_view value :
           {stored, absl::StripAsciiWhitespace(decoded)}) {
        // Anything shorter would blank ordinary words, and so give itself away.
        if (value.size() >= 6)
          absl::StrReplaceAll({{value, "[secret]"}}, &message);
      }
    }
  }
}

}  // namespace trimtab::engine
