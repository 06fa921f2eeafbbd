#include "libs/pki/sni.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace trimtab::pki {

std::string NormalHostName(std::string_view name) {
  return absl::AsciiStrToLower(name.substr(0, name.find_last_not_of('.') + 1));
}

std::vector<std::string> SniCandidates(std::string_view requested) {
  const std::string name = NormalHostName(requested);
  if (name.empty()) return {};
  std::vector<std::string> candidates = {name};
  std::vector<std::string_view> labels = absl::StrSplit(name, '.');
  for (std::string_view& label : labels) {
    label = "*";
    candidates.push_back(absl::StrJoin(labels, "."));
  }
  return candidates;
}

}  // namespace trimtab::pki
