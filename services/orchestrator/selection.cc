#include "services/orchestrator/selection.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace trimtab::orchestrator {

absl::StatusOr<std::set<std::string>> Select(
    std::string_view list, const std::set<std::string>& known) {
  std::map<std::string, bool> decided;
  bool others = false;
  for (std::string_view item :
       absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    item = absl::StripAsciiWhitespace(item);
    if (item == "*") {
      others = true;
      continue;
    }
    const bool on = !absl::ConsumePrefix(&item, "-");
    if (!known.contains(std::string(item))) {
      return absl::InvalidArgumentError(
          absl::StrCat("--controllers: there is no built-in controller \"",
                       item, "\"; there are: ", absl::StrJoin(known, ", ")));
    }
    decided.emplace(item, on);
  }
  std::set<std::string> selected;
  for (const std::string& name : known) {
    if (decided.emplace(name, others).first->second) selected.insert(name);
  }
  return selected;
}

}  // namespace trimtab::orchestrator
