#include "libs/json/fields.h"

#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "libs/json/scan.h"

namespace trimtab::json {
namespace {

std::string DecodedName(const Member& member) {
  if (member.name.find('\\') == std::string_view::npos) {
    return std::string(member.name);
  }
  return ScalarText(absl::StrCat("\"", member.name, "\""));
}

void Collect(std::string_view text, std::span<const std::string> steps,
             std::vector<std::string>& found) {
  if (text.starts_with('{')) {
    if (steps.empty()) return;
    for (const Member& member : ScanObject(text).value_or(Members())) {
      if (DecodedName(member) == steps[0]) {
        Collect(member.value, steps.subspan(1), found);
      }
    }
  } else if (text.starts_with('[')) {
    const auto elements = ScanArray(text);
    if (steps.empty() || !elements.ok()) return;
    for (size_t i = 0; i < elements->size(); ++i) {
      if (steps[0] == "*" || steps[0] == absl::StrCat(i)) {
        Collect((*elements)[i], steps.subspan(1), found);
      }
    }
  } else if (steps.empty() && text != "null") {
    found.push_back(ScalarText(text));
  }
}

}  // namespace

absl::StatusOr<Pointer> ParsePointer(std::string_view pointer) {
  if (!pointer.starts_with('/') || pointer.size() > 1024) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", pointer.substr(0, 64),
                     "\" is not a JSON pointer of at most 1,024 bytes, such as "
                     "\"/spec/replicas\""));
  }
  Pointer steps = absl::StrSplit(pointer.substr(1), '/');
  if (steps.size() > 32) {
    return absl::InvalidArgumentError("a JSON pointer has at most 32 steps");
  }
  for (std::string& step : steps) {
    absl::StrReplaceAll({{"~1", "/"}, {"~0", "~"}}, &step);
  }
  return steps;
}

std::vector<std::string> ScalarsAt(std::string_view text,
                                   const Pointer& pointer) {
  std::vector<std::string> found;
  Collect(text, pointer, found);
  return found;
}

void Projection::Keep(const Pointer& pointer) {
  Projection* node = this;
  for (const std::string& step : pointer) node = &node->members_[step];
  node->whole_ = true;
}

std::string Projection::Apply(std::string_view object) const {
  if (whole_ || !object.starts_with('{')) return std::string(object);
  std::string kept = "{";
  for (const Member& member : ScanObject(object).value_or(Members())) {
    const auto inner = members_.find(DecodedName(member));
    if (inner == members_.end()) continue;
    const std::string value = inner->second.Apply(member.value);
    // Otherwise a parent that appears with other content would be a change.
    if (value == "{}" && !inner->second.whole_) continue;
    absl::StrAppend(&kept, kept.size() > 1 ? ",\"" : "\"", member.name,
                    "\":", value);
  }
  return kept + "}";
}

std::string Without(std::string_view object, std::string_view parent,
                    std::string_view name) {
  const Members members = ScanMember(object, parent).value_or(Members());
  for (size_t i = 0; i < members.size(); ++i) {
    if (members[i].name != name) continue;
    // Take one comma along: the one before, or else the one after.
    const char* begin =
        i > 0 ? members[i - 1].value.end() : members[i].name.data() - 1;
    const char* end = i == 0 && members.size() > 1 ? members[1].name.data() - 1
                                                   : members[i].value.end();
    return absl::StrCat(std::string_view(object.begin(), begin),
                        std::string_view(end, object.end()));
  }
  return std::string(object);
}

}  // namespace trimtab::json
