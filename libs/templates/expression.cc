#include "libs/templates/expression.h"

#include <random>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace trimtab::templates {
namespace {

constexpr size_t kMaxExpressionBytes = 4096;
// The order in which ranges run.
constexpr std::string_view kAlphanumerics =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

// Empty if the escape names no class.
std::string Named(char letter) {
  switch (letter) {
    case 'w':
      return absl::StrCat(kAlphanumerics, "_");
    case 'd':
      return "0123456789";
    case 'a':
      return std::string(kAlphanumerics);
    case 'A':
      return R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
    default:
      return "";
  }
}

absl::StatusOr<std::string> AlphabetOf(std::string_view text) {
  const auto invalid = [whole = text](std::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("[", whole, "] ", why));
  };
  std::set<char> alphabet;
  bool wide = false;
  while (!text.empty()) {
    std::string part(text.substr(0, 1));
    size_t used = 1;
    if (text[0] == '\\') {
      used = 2;
      part = text.size() > 1 ? Named(text[1]) : "";
      if (part.empty())
        return invalid(R"(has an escape other than \w, \d, \a or \A)");
    } else if (text.size() > 2 && text[1] == '-') {
      used = 3;
      const size_t first = kAlphanumerics.find(text[0]);
      const size_t last = kAlphanumerics.find(text[2]);
      if (last == std::string_view::npos || first > last)
        return invalid("has a range that does not run along a-z, A-Z, 0-9");
      part = kAlphanumerics.substr(first, last - first + 1);
    } else if (!absl::ascii_isgraph(text[0])) {
      return invalid("has a character that is not visible ASCII");
    }
    wide |= used > 1;
    alphabet.insert(part.begin(), part.end());
    text.remove_prefix(used);
  }
  if (!wide)
    return invalid(R"(needs a range such as a-z, or a class such as \d)");
  return std::string(alphabet.begin(), alphabet.end());
}

}  // namespace

absl::StatusOr<std::string> Expand(std::string_view expression) {
  if (expression.size() > kMaxExpressionBytes)
    return absl::InvalidArgumentError("the expression is longer than 4 KiB");
  std::random_device source("/dev/urandom");
  std::string value;
  while (true) {
    const size_t close = expression.find("]{");
    if (close == std::string_view::npos) return absl::StrCat(value, expression);
    const size_t open = expression.rfind('[', close);
    const size_t end = expression.find_first_not_of("0123456789", close + 2);
    if (open == std::string_view::npos || end == close + 2 ||
        end == std::string_view::npos || expression[end] != '}') {
      absl::StrAppend(&value, expression.substr(0, close + 2));
      expression.remove_prefix(close + 2);
      continue;
    }
    int length = 0;
    if (!absl::SimpleAtoi(expression.substr(close + 2, end - close - 2),
                          &length) ||
        length < 1 || length > 255)
      return absl::InvalidArgumentError("a length in braces is from 1 to 255");
    ABSL_ASSIGN_OR_RETURN(
        const std::string alphabet,
        AlphabetOf(expression.substr(open + 1, close - open - 1)));
    absl::StrAppend(&value, expression.substr(0, open));
    std::uniform_int_distribution<size_t> pick(0, alphabet.size() - 1);
    for (int i = 0; i < length; ++i) value += alphabet[pick(source)];
    expression.remove_prefix(end + 1);
  }
}

}  // namespace trimtab::templates
