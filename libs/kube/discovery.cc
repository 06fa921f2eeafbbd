#include "libs/kube/discovery.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/json/json.h"
#include "libs/kube/names.h"
#include "libs/os/wait.h"

namespace trimtab::kube {
namespace {

constexpr absl::Duration kLife = absl::Minutes(1);

std::string RootOf(std::string_view api_version) {
  return absl::StrCat(GroupOf(api_version).empty() ? "/api/" : "/apis/",
                      api_version);
}

bool IsApiVersion(std::string_view text) {
  const std::string_view group = GroupOf(text);
  return group.empty() ? IsDnsLabel(text)
                       : IsDnsSubdomain(group) &&
                             IsDnsLabel(text.substr(group.size() + 1));
}

absl::Status Invalid(std::string_view text, std::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("\"", text.substr(0, 100), "\" is not a valid ", what));
}

std::shared_ptr<const Resource> ReadResource(const std::string& api_version,
                                             const json::Value& entry,
                                             const json::Array& all) {
  auto resource = std::make_shared<Resource>();
  resource->api_version = api_version;
  resource->kind = json::StringAt(entry, {"kind"});
  resource->plural = json::StringAt(entry, {"name"});
  resource->namespaced = json::BoolAt(entry, {"namespaced"});
  for (const json::Value& other : all) {
    std::string_view name = json::StringAt(other, {"name"});
    if (absl::ConsumePrefix(&name, resource->plural + "/")) {
      resource->subresources.emplace_back(name);
    }
  }
  return resource;
}

}  // namespace

absl::StatusOr<std::string> Resource::Path(std::string_view ns,
                                           std::string_view name,
                                           std::string_view subresource) const {
  std::string path = RootOf(api_version);
  if (!ns.empty()) {
    if (!namespaced) {
      return absl::InvalidArgumentError(
          kind + " is cluster-scoped: leave the namespace empty");
    }
    if (!IsDnsLabel(ns)) return Invalid(ns, "namespace");
    absl::StrAppend(&path, "/namespaces/", ns);
  } else if (namespaced && !name.empty()) {
    return absl::InvalidArgumentError(kind +
                                      " is namespaced: name a namespace");
  }
  absl::StrAppend(&path, "/", plural);
  if (name.empty() && subresource.empty()) return path;
  if (!IsPathSegment(name)) return Invalid(name, "name");
  absl::StrAppend(&path, "/", Escape(name));
  if (subresource.empty()) return path;
  if (!IsDnsLabel(subresource)) return Invalid(subresource, "subresource");
  return absl::StrCat(path, "/", subresource);
}

absl::StatusOr<std::shared_ptr<const Resource>> Discovery::Find(
    const std::string& api_version, const std::string& kind,
    const std::stop_token& stop) {
  {
    const absl::ReaderMutexLock lock(mutex_);
    const auto version = versions_.find(api_version);
    if (version != versions_.end() &&
        os::Monotonic() < version->second.fetched + kLife) {
      const auto found = version->second.kinds.find(kind);
      if (found != version->second.kinds.end()) return found->second;
    }
  }
  if (!IsApiVersion(api_version)) return Invalid(api_version, "apiVersion");
  if (kind.empty() || !IsLabelValue(kind)) return Invalid(kind, "kind");

  const auto body = client_.Send(
      {.path = RootOf(api_version), .timeout = absl::Seconds(10)}, stop);
  Version version{.fetched = os::Monotonic()};
  if (!absl::IsNotFound(body.status())) {
    ABSL_RETURN_IF_ERROR(body.status());
    ABSL_ASSIGN_OR_RETURN(const json::Value list, json::Parse(*body));
    const json::Array& entries = json::ArrayAt(list, {"resources"});
    for (const json::Value& entry : entries) {
      if (absl::StrContains(json::StringAt(entry, {"name"}), '/')) continue;
      auto resource = ReadResource(api_version, entry, entries);
      version.kinds.try_emplace(resource->kind, resource);
    }
  }
  const auto found = version.kinds.find(kind);
  if (found == version.kinds.end()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the API server does not serve ", kind, " in ",
                     api_version, "; check the spelling, or install its CRD"));
  }
  auto resource = found->second;
  const absl::MutexLock lock(mutex_);
  // Groups come and go with their CRDs.
  absl::erase_if(versions_, [&](const auto& entry) {
    return version.fetched >= entry.second.fetched + kLife;
  });
  versions_[api_version] = std::move(version);
  return resource;
}

void Discovery::Forget(const std::string& api_version) {
  const absl::MutexLock lock(mutex_);
  versions_.erase(api_version);
}

}  // namespace trimtab::kube
