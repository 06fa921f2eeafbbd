#include "libs/kube/rules.h"

#include "absl/algorithm/container.h"
#include "absl/strings/strip.h"
#include "libs/kube/names.h"

namespace trimtab::kube {

bool RulesMatch(const json::Array& rules, const Resource& resource,
                std::string_view operation) {
  const std::string_view api_version = resource.api_version;
  return absl::c_any_of(rules, [&](const json::Value& rule) {
    const auto lists = [&](std::string_view member, std::string_view value) {
      return absl::c_any_of(
          json::ArrayAt(rule, {member}), [&](const json::Value& each) {
            // "Every subresource" includes none.
            const std::string_view entry =
                absl::StripSuffix(json::StringAt(each, {}), "/*");
            return entry == "*" || entry == value;
          });
    };
    return lists("operations", operation) &&
           lists("apiGroups", GroupOf(api_version)) &&
           lists("apiVersions",
                 api_version.substr(api_version.find('/') + 1)) &&
           lists("resources", resource.plural) &&
           json::StringAt(rule, {"scope"}) !=
               (resource.namespaced ? "Cluster" : "Namespaced");
  });
}

}  // namespace trimtab::kube
