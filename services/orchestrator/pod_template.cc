#include "services/orchestrator/pod_template.h"

#include <algorithm>

namespace trimtab::orchestrator {

absl::Status CheckPodTemplate(const json::Value& pod) {
  const json::Array& containers = json::ArrayAt(pod, {"spec", "containers"});
  const auto named = [](const json::Value& it) {
    return !json::StringAt(it, {"name"}).empty();
  };
  if (!containers.empty() && std::ranges::all_of(containers, named))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a pod template needs spec.containers, each with a name");
}

std::vector<json::Value*> ContainersOf(json::Value& pod) {
  std::vector<json::Value*> containers;
  for (const char* list : {"initContainers", "containers"}) {
    if (!json::At(pod, {"spec", list}).is_array()) continue;
    for (json::Value& each : json::Ensure(pod, {"spec", list}).get_array())
      containers.push_back(&each);
  }
  return containers;
}

void Append(json::Value& root, json::Path path, json::Value element) {
  json::Value& list = json::Ensure(root, path);
  if (!list.is_array()) list.emplace_array();
  list.get_array().push_back(std::move(element));
}

void AddEnvironment(json::Value& container, const json::Array& variables,
                    bool replace) {
  const auto among = [](const json::Array& list, const json::Value& variable) {
    return std::ranges::any_of(list, [&](const json::Value& it) {
      return json::At(it, {"name"}) == json::At(variable, {"name"});
    });
  };
  const json::Array& own = json::ArrayAt(container, {"env"});
  json::Array all;
  for (const json::Value& each : variables) {
    if (replace || !among(own, each)) all.push_back(each);
  }
  for (const json::Value& each : own) {
    if (!among(all, each)) all.push_back(each);
  }
  if (!all.empty()) json::Ensure(container, {"env"}) = std::move(all);
}

void Mount(json::Value& pod, std::string_view name, std::string_view path,
           json::Object source) {
  source["name"] = name;
  Append(pod, {"spec", "volumes"}, std::move(source));
  for (json::Value* container : ContainersOf(pod))
    Append(*container, {"volumeMounts"},
           {{"name", name}, {"mountPath", path}, {"readOnly", true}});
}

}  // namespace trimtab::orchestrator
