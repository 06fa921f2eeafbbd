#include "libs/oci/reference.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace trimtab::oci {
namespace {

constexpr std::string_view kDefaultHost = "docker.io";

bool IsMadeOf(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || others.find(c) != std::string_view::npos;
  });
}

bool IsPathPart(std::string_view text) {
  return IsMadeOf(text, "._-") && absl::ascii_isalnum(text.front()) &&
         absl::ascii_isalnum(text.back()) &&
         std::ranges::none_of(text, absl::ascii_isupper);
}

}  // namespace

bool IsDigest(std::string_view text) {
  return absl::ConsumePrefix(&text, "sha256:") && text.size() == 64 &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool IsTag(std::string_view text) {
  return IsMadeOf(text, "._-") && text.size() <= 128 && text[0] != '.' &&
         text[0] != '-';
}

absl::StatusOr<Reference> Reference::Parse(std::string_view text) {
  const auto invalid = [whole = text](std::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", whole, "\" is not an image's name: ", why));
  };
  if (text.find("://") != std::string_view::npos)
    return invalid("leave the scheme out");
  Reference reference{.host = std::string(kDefaultHost)};
  if (const size_t at = text.find('@'); at != std::string_view::npos) {
    reference.digest = text.substr(at + 1);
    if (!IsDigest(reference.digest))
      return invalid("a digest is sha256: and 64 hexadecimal digits");
    text = text.substr(0, at);
  }
  if (const size_t colon = text.find_last_of(":/");
      colon != std::string_view::npos && text[colon] == ':') {
    reference.tag = text.substr(colon + 1);
    if (!IsTag(reference.tag))
      return invalid(
          "a tag has up to 128 letters, digits, dots, dashes and underscores");
    text = text.substr(0, colon);
  }
  const std::string_view first = text.substr(0, text.find('/'));
  if (first != text && (first == "localhost" ||
                        first.find_first_of(".:") != std::string_view::npos)) {
    if (!IsMadeOf(first, ".-:[]")) return invalid("its host is malformed");
    if (first != "index.docker.io")
      reference.host = absl::AsciiStrToLower(first);
    text.remove_prefix(first.size() + 1);
  }
  const std::vector<std::string_view> parts = absl::StrSplit(text, '/');
  if (text.size() > 255 || !std::ranges::all_of(parts, IsPathPart))
    return invalid(
        "its path has up to 255 lower-case letters, digits and separators");
  reference.path = absl::StrCat(
      reference.host == kDefaultHost && parts.size() == 1 ? "library/" : "",
      text);
  return reference;
}

std::string Reference::Version() const {
  if (!digest.empty()) return digest;
  return tag.empty() ? "latest" : tag;
}

}  // namespace trimtab::oci
