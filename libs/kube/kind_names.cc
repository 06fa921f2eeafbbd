#include "libs/kube/kind_names.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/json/json.h"

namespace trimtab::kube {

absl::StatusOr<Resource> KindNamed(Client& client, std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const auto [word, place] = std::pair<std::string, std::string>(
      absl::StrSplit(lower, absl::MaxSplits('.', 1)));
  std::map<std::string, Resource> found;
  for (const char* root : {"/api", "/apis"}) {
    ABSL_ASSIGN_OR_RETURN(
        const std::string body,
        client.Send(
            {.path = root,
             .accept =
                 "application/"
                 "json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}));
    ABSL_ASSIGN_OR_RETURN(const json::Value list, json::Parse(body));
    for (const json::Value& item : json::ArrayAt(list, {"items"})) {
      const std::string_view group = json::StringAt(item, {"metadata", "name"});
      // The preferred version comes first.
      for (const json::Value& served : json::ArrayAt(item, {"versions"})) {
        const std::string_view version = json::StringAt(served, {"version"});
        if (!place.empty() && place != group &&
            place != absl::StrCat(version, ".", group))
          continue;
        for (const json::Value& entry : json::ArrayAt(served, {"resources"})) {
          const std::string_view kind =
              json::StringAt(entry, {"responseKind", "kind"});
          const std::string_view plural = json::StringAt(entry, {"resource"});
          if (word != plural && !absl::EqualsIgnoreCase(word, kind) &&
              !absl::c_linear_search(json::ArrayAt(entry, {"shortNames"}),
                                     json::Value(word))) {
            continue;
          }
          found.try_emplace(
              absl::StrCat(plural, ".", group),
              Resource{.api_version = absl::StrCat(
                           group, group.empty() ? "" : "/", version),
                       .kind = std::string(kind),
                       .plural = std::string(plural),
                       .namespaced =
                           json::StringAt(entry, {"scope"}) == "Namespaced"});
        }
      }
    }
    if (found.size() == 1) return found.begin()->second;
  }
  if (found.empty())
    return absl::NotFoundError(
        absl::StrCat("the cluster has no kind \"", name, "\""));
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", name, "\" could be any of: ",
      absl::StrJoin(found, ", ", [](std::string* out, const auto& entry) {
        *out += entry.first;
      })));
}

}  // namespace trimtab::kube
