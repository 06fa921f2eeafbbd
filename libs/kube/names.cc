#include "libs/kube/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace trimtab::kube {
namespace {

constexpr std::string_view kAccountPrefix = "system:serviceaccount:";

// Letters and digits, with `inner` characters too anywhere but at the ends.
bool IsWord(std::string_view text, std::string_view inner) {
  return !text.empty() && absl::ascii_isalnum(text.front()) &&
         absl::ascii_isalnum(text.back()) &&
         std::ranges::all_of(text, [&](char c) {
           return absl::ascii_isalnum(c) ||
                  inner.find(c) != std::string_view::npos;
         });
}

bool IsLowerWord(std::string_view text) {
  return IsWord(text, "-") && std::ranges::none_of(text, [](char c) {
           return absl::ascii_isupper(c);
         });
}

}  // namespace

bool IsDnsLabel(std::string_view text) {
  return text.size() <= 63 && IsLowerWord(text);
}

bool IsDnsSubdomain(std::string_view text) {
  const auto parts = absl::StrSplit(text, '.');
  return text.size() <= 253 &&
         std::all_of(parts.begin(), parts.end(), IsLowerWord);
}

bool IsPathSegment(std::string_view text) {
  return !text.empty() && text.size() <= 1024 && text != "." && text != ".." &&
         text.find_first_of("/%") == std::string_view::npos;
}

bool IsLabelKey(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!IsDnsSubdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && IsLabelValue(text);
}

bool IsLabelValue(std::string_view text) {
  return text.empty() || (text.size() <= 63 && IsWord(text, "-_."));
}

std::string_view GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string QualifiedName(std::string_view ns, std::string_view name) {
  return absl::StrCat(ns, ns.empty() ? "" : "/", name);
}

std::optional<ServiceAccount> ServiceAccount::FromUser(std::string_view user) {
  if (!absl::ConsumePrefix(&user, kAccountPrefix)) return std::nullopt;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(user, absl::MaxSplits(':', 1));
  if (!IsDnsLabel(parts.first) || !IsDnsSubdomain(parts.second)) {
    return std::nullopt;
  }
  return ServiceAccount{parts.first, parts.second};
}

std::string ServiceAccount::User() const {
  return absl::StrCat(kAccountPrefix, ns, ":", name);
}

std::string ServiceAccount::SpiffeId(std::string_view trust_domain) const {
  return absl::StrCat("spiffe://", trust_domain, "/ns/", ns, "/sa/", name);
}

}  // namespace trimtab::kube
