// Label and field selectors, with the API server's syntax and meaning.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace trimtab::kube {

inline constexpr size_t kMaxSelectorBytes = 4096;

// `labels` is an object's labels as "KEY=VALUE," for each.
std::optional<std::string_view> LabelValue(std::string_view labels,
                                           std::string_view key);

class LabelSelector {
 public:
  // Empty text selects everything, as the default value does.
  static absl::StatusOr<LabelSelector> Parse(std::string_view text);

  // Takes labels as LabelValue does.
  bool Matches(std::string_view labels) const;

  // Whether it selects all that `narrower` does, because each of its
  // requirements is also one of `narrower`'s.
  bool Covers(const LabelSelector& narrower) const;

  bool empty() const { return requirements_.empty(); }

  struct Requirement {
    enum class Operator { kIn, kNotIn, kExists, kAbsent, kGreater, kLess };
    std::string key;
    Operator op = Operator::kExists;
    std::vector<std::string> values;  // Sorted.

    bool operator==(const Requirement&) const = default;
  };

 private:
  std::vector<Requirement> requirements_;
};

// Which fields a kind offers, and what they mean, only the API server knows. So
// this evaluates the name and the namespace, and compares other terms as text.
class FieldSelector {
 public:
  static absl::StatusOr<FieldSelector> Parse(std::string_view text);

  // Evaluates the terms on name and namespace, and skips the others.
  bool Matches(std::string_view ns, std::string_view name) const;

  // Whether Matches, on the objects that this selects, yields `narrower`'s.
  bool Covers(const FieldSelector& narrower) const;

  // Whether an object can stop matching without being deleted.
  bool CanBeLeft() const;

  // The one name that it allows, if any; RBAC treats that as a resource name.
  std::optional<std::string> RequiredName() const;

 private:
  struct Term {
    std::string field;
    std::string value;
    bool equal = true;

    bool local() const;
    bool operator==(const Term&) const = default;
  };

  std::vector<Term> terms_;
};

}  // namespace trimtab::kube
