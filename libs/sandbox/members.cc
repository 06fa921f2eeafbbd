#include "libs/sandbox/members.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::sandbox {
namespace {

absl::StatusOr<json::Value> ReadKubeconfig(const ControlPlane& plane) {
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        os::ReadFile(plane.kubeconfig()));
  ABSL_ASSIGN_OR_RETURN(const auto documents, json::ParseYaml(text));
  return documents.at(0);
}

absl::Status AddContext(const ControlPlane& hub, const ControlPlane& member,
                        const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(json::Value all, ReadKubeconfig(hub));
  ABSL_ASSIGN_OR_RETURN(const json::Value own, ReadKubeconfig(member));
  for (const char* list : {"clusters", "users", "contexts"}) {
    json::Value entry = json::ArrayAt(own, {list}).at(0);
    json::Ensure(entry, {"name"}) = name;
    if (json::At(entry, {"context"}).is_object())
      json::Ensure(entry, {"context"}) = {{"cluster", name}, {"user", name}};
    json::Array entries;
    for (const json::Value& other : json::ArrayAt(all, {list})) {
      if (json::StringAt(other, {"name"}) != name) entries.push_back(other);
    }
    entries.push_back(std::move(entry));
    json::Ensure(all, {list}) = std::move(entries);
  }
  return os::WriteFile(hub.kubeconfig(), json::ToYaml(all));
}

}  // namespace

std::string MemberName(int number) { return absl::StrCat("member-", number); }

absl::StatusOr<std::unique_ptr<ControlPlane>> StartMember(
    const ControlPlane& hub, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(Folder folder, hub.folder().Inner(name));
  ControlPlane::Options options = hub.options();
  if (options.controllers != "*")
    options.controllers += ",serviceaccount-token,clusterrole-aggregation";
  ABSL_ASSIGN_OR_RETURN(
      auto member, ControlPlane::Start(std::move(folder), std::move(options)));
  ABSL_RETURN_IF_ERROR(member->StartControllerManager());
  ABSL_RETURN_IF_ERROR(AddContext(hub, *member, name));
  return member;
}

}  // namespace trimtab::sandbox
