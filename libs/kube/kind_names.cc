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
#include "libs/kube/names.h"

namespace trimtab::kube {

namespace {

// Every resource under "/api" or "/apis". A group's preferred version comes
// first.
absl::Status Discover(
    Client& client, const char* root, const std::stop_token& stop,
    absl::FunctionRef<void(Resource, const json::Value& entry)> visit) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string body,
      client.Send(
          {.path = root,
           .accept =
               "application/"
               "json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"},
          stop));
  ABSL_ASSIGN_OR_RETURN(const json::Value list, json::Parse(body));
  for (const json::Value& item : json::ArrayAt(list, {"items"})) {
    const std::string_view group = json::StringAt(item, {"metadata", "name"});
    for (const json::Value& served : json::ArrayAt(item, {"versions"})) {
      for (const json::Value& entry : json::ArrayAt(served, {"resources"})) {
        visit({.api_version = absl::StrCat(group, group.empty() ? "" : "/",
                                           json::StringAt(served, {"version"})),
               .kind =
                   std::string(json::StringAt(entry, {"responseKind", "kind"})),
               .plural = std::string(json::StringAt(entry, {"resource"})),
               .namespaced = json::StringAt(entry, {"scope"}) == "Namespaced"},
              entry);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Resource>> ListableResources(
    Client& client, const std::stop_token& stop) {
  std::vector<Resource> all;
  for (const char* root : {"/api", "/apis"}) {
    ABSL_RETURN_IF_ERROR(Discover(
        client, root, stop, [&](Resource resource, const json::Value& entry) {
          if (absl::c_linear_search(json::StringsAt(entry, {"verbs"}), "list"))
            all.push_back(std::move(resource));
        }));
  }
  return all;
}

absl::StatusOr<Resource> KindNamed(Client& client, std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const auto [word, place] = std::pair<std::string, std::string>(
      absl::StrSplit(lower, absl::MaxSplits('.', 1)));
  std::map<std::string, Resource> found;
  const auto consider = [&](const Resource& resource,
                            const json::Value& entry) {
    const std::string group(GroupOf(resource.api_version));
    const std::string version =
        resource.api_version.substr(resource.api_version.find('/') + 1);
    if ((place.empty() || place == group ||
         place == absl::StrCat(version, ".", group)) &&
        (word == resource.plural ||
         absl::EqualsIgnoreCase(word, resource.kind) ||
         absl::c_linear_search(json::StringsAt(entry, {"shortNames"}), word))) {
      const std::string key = absl::StrCat(resource.plural, ".", group);
      found.try_emplace(key, resource);
    }
  };
  for (const char* root : {"/api", "/apis"}) {
    ABSL_RETURN_IF_ERROR(Discover(client, root, {}, consider));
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
