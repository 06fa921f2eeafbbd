#include "libs/kube/selector.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "libs/kube/names.h"

namespace trimtab::kube {
namespace {

using Requirement = LabelSelector::Requirement;
using Operator = Requirement::Operator;

absl::Status Invalid(std::string_view what, std::string_view text,
                     std::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat(what, " selector \"", text.substr(0, 200), "\": ", cause));
}

class LabelParser {
 public:
  explicit LabelParser(std::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<std::vector<Requirement>> Parse() {
    std::vector<Requirement> requirements;
    if (AtEnd()) return requirements;
    do {
      ABSL_ASSIGN_OR_RETURN(requirements.emplace_back(), ParseRequirement());
    } while (Take(","));
    if (!AtEnd()) return Error("expected a comma");
    return requirements;
  }

 private:
  absl::StatusOr<Requirement> ParseRequirement() {
    Requirement result;
    const bool absent = Take("!");
    result.key = Word();
    if (!IsLabelKey(result.key)) return Error("expected a label key");
    if (absent || AtEnd() || rest_.starts_with(',')) {
      result.op = absent ? Operator::kAbsent : Operator::kExists;
      return result;
    }
    if (Take("==") || Take("=")) {
      result.op = Operator::kIn;
    } else if (Take("!=")) {
      result.op = Operator::kNotIn;
    } else if (Take(">")) {
      result.op = Operator::kGreater;
    } else if (Take("<")) {
      result.op = Operator::kLess;
    } else {
      return ParseSet(std::move(result));
    }
    ABSL_RETURN_IF_ERROR(ParseValue(result));
    if (int64_t number = 0;
        (result.op == Operator::kGreater || result.op == Operator::kLess) &&
        !absl::SimpleAtoi(result.values[0], &number)) {
      return Error("< and > need an integer");
    }
    return result;
  }

  absl::StatusOr<Requirement> ParseSet(Requirement result) {
    const std::string_view word = Word();
    if (word != "in" && word != "notin") return Error("expected an operator");
    result.op = word == "in" ? Operator::kIn : Operator::kNotIn;
    if (!Take("(")) return Error("expected (");
    do {
      ABSL_RETURN_IF_ERROR(ParseValue(result));
    } while (Take(","));
    if (!Take(")")) return Error("expected )");
    std::ranges::sort(result.values);
    return result;
  }

  absl::Status ParseValue(Requirement& requirement) {
    return IsLabelValue(requirement.values.emplace_back(Word()))
               ? absl::OkStatus()
               : Error("expected a label value");
  }

  bool AtEnd() {
    rest_.remove_prefix(
        std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool Take(std::string_view symbol) {
    return !AtEnd() && absl::ConsumePrefix(&rest_, symbol);
  }

  std::string_view Word() {
    AtEnd();
    const std::string_view word =
        rest_.substr(0, rest_.find_first_of(" \t\r\n=!(),<>"));
    rest_.remove_prefix(word.size());
    return word;
  }

  absl::Status Error(std::string_view cause) const {
    return Invalid(
        "label", text_,
        absl::StrCat(cause, " before position ", text_.size() - rest_.size()));
  }

  std::string_view text_;
  std::string_view rest_;
};

bool Holds(const Requirement& requirement, std::string_view labels) {
  const auto value = LabelValue(labels, requirement.key);
  const bool listed =
      value && absl::c_linear_search(requirement.values, *value);
  int64_t have = 0;
  int64_t bound = 0;
  switch (requirement.op) {
    case Operator::kIn:
      return listed;
    case Operator::kNotIn:
      return !listed;
    case Operator::kExists:
      return value.has_value();
    case Operator::kAbsent:
      return !value;
    case Operator::kGreater:
    case Operator::kLess:
      return value && absl::SimpleAtoi(*value, &have) &&
             absl::SimpleAtoi(requirement.values[0], &bound) &&
             (requirement.op == Operator::kLess ? have < bound : have > bound);
  }
  return false;
}

// Splits at commas that no backslash escapes.
std::vector<std::string_view> SplitTerms(std::string_view text) {
  std::vector<std::string_view> terms;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == ',') {
      terms.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  terms.push_back(text.substr(start));
  std::erase(terms, "");
  return terms;
}

std::optional<std::string> Unescape(std::string_view text) {
  std::string value;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '=') return std::nullopt;
    if (text[i] == '\\') {
      ++i;
      if (text.find_first_of("\\,=", i) != i) return std::nullopt;
    }
    value += text[i];
  }
  return value;
}

}  // namespace

std::optional<std::string_view> LabelValue(std::string_view labels,
                                           std::string_view key) {
  for (std::string_view label : absl::StrSplit(labels, ',')) {
    if (absl::ConsumePrefix(&label, key) && absl::ConsumePrefix(&label, "=")) {
      return label;
    }
  }
  return std::nullopt;
}

absl::StatusOr<LabelSelector> LabelSelector::Parse(std::string_view text) {
  if (text.size() > kMaxSelectorBytes) {
    return Invalid("label", text, "longer than 4 KiB");
  }
  LabelSelector selector;
  ABSL_ASSIGN_OR_RETURN(selector.requirements_, LabelParser(text).Parse());
  return selector;
}

bool LabelSelector::Matches(std::string_view labels) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& each) {
    return Holds(each, labels);
  });
}

bool LabelSelector::Covers(const LabelSelector& narrower) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& each) {
    return absl::c_linear_search(narrower.requirements_, each);
  });
}

absl::StatusOr<FieldSelector> FieldSelector::Parse(std::string_view text) {
  if (text.size() > kMaxSelectorBytes) {
    return Invalid("field", text, "longer than 4 KiB");
  }
  FieldSelector selector;
  for (const std::string_view part : SplitTerms(text)) {
    const size_t sign = part.find('=');
    if (sign == std::string_view::npos) {
      return Invalid("field", text, "expected FIELD=VALUE or FIELD!=VALUE");
    }
    std::string_view field = part.substr(0, sign);
    std::string_view rest = part.substr(sign + 1);
    const bool equal = !absl::ConsumeSuffix(&field, "!");
    if (equal) absl::ConsumePrefix(&rest, "=");
    std::optional<std::string> value = Unescape(rest);
    if (!value) {
      return Invalid("field", text, "escape \\ , and = in a value with \\");
    }
    selector.terms_.push_back({std::string(field), *std::move(value), equal});
  }
  return selector;
}

bool FieldSelector::Term::local() const {
  return field == "metadata.name" || field == "metadata.namespace";
}

bool FieldSelector::Matches(std::string_view ns, std::string_view name) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    return !term.local() || ((term.field == "metadata.name" ? name : ns) ==
                             term.value) == term.equal;
  });
}

bool FieldSelector::Covers(const FieldSelector& narrower) const {
  return std::ranges::all_of(terms_,
                             [&](const Term& term) {
                               return absl::c_linear_search(narrower.terms_,
                                                            term);
                             }) &&
         std::ranges::all_of(narrower.terms_, [&](const Term& term) {
           return term.local() || absl::c_linear_search(terms_, term);
         });
}

bool FieldSelector::CanBeLeft() const {
  return !std::ranges::all_of(terms_, &Term::local);
}

std::optional<std::string> FieldSelector::RequiredName() const {
  for (const Term& term : terms_) {
    if (term.field == "metadata.name" && term.equal) return term.value;
  }
  return std::nullopt;
}

}  // namespace trimtab::kube
