#include "services/orchestrator/builds/job.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/engine/replies.h"
#include "services/orchestrator/pod_template.h"

namespace trimtab::orchestrator::builds {
namespace {

void MountInputs(const json::Value& spec, json::Value& pod) {
  const auto mount = [&](const char* name, const json::Object& source) {
    Mount(pod, absl::StrCat("build-", name),
          absl::StrCat("/var/run/build/", name), source);
  };
  if (const auto name = json::StringAt(spec, {"source", "configMap"});
      !name.empty())
    mount("files", {{"configMap", json::Object{{"name", name}}}});
  if (const auto name = json::StringAt(spec, {"source", "git", "secret"});
      !name.empty())
    mount("git", {{"secret", json::Object{{"secretName", name}}}});
  for (const auto& [folder, name] :
       {std::pair{"pull", json::StringAt(spec, {"pullSecret"})},
        {"push", json::StringAt(spec, {"output", "pushSecret"})}}) {
    if (name.empty()) continue;
    const json::Value item = {{"key", ".dockerconfigjson"},
                              {"path", "config.json"}};
    mount(folder, {{"secret", json::Object{{"secretName", name},
                                           {"items", json::Array(1, item)}}}});
  }
}

}  // namespace

absl::Status CheckProfile(const json::Value& profile) {
  return CheckPodTemplate(json::At(profile, {"spec", "template"}));
}

std::string JobName(const engine::Parent& build) {
  return build.id().name + "-build";
}

std::map<std::string, bool> SecretsOf(const json::Value& job) {
  std::map<std::string, bool> names;
  const auto add = [&](const json::Value& source, std::string_view member) {
    if (source.is_object())
      names[std::string(json::StringAt(source, {member}))] |=
          !json::BoolAt(source, {"optional"});
  };
  json::Value pod = json::At(job, {"spec", "template"});
  for (const json::Value& volume : json::ArrayAt(pod, {"spec", "volumes"}))
    add(json::At(volume, {"secret"}), "secretName");
  for (const json::Value* container : ContainersOf(pod)) {
    for (const json::Value& each : json::ArrayAt(*container, {"env"}))
      add(json::At(each, {"valueFrom", "secretKeyRef"}), "name");
    for (const json::Value& each : json::ArrayAt(*container, {"envFrom"}))
      add(json::At(each, {"secretRef"}), "name");
  }
  return names;
}

json::Value MakeJob(const engine::Parent& build, const json::Value& profile,
                    std::string_view base_image,
                    std::string_view output_image) {
  const json::Value& spec = json::At(build.object(), {"spec"});
  json::Array contract;
  for (const auto& [name, value] :
       std::initializer_list<std::pair<const char*, std::string_view>>{
           {"BUILD_NAME", build.id().name},
           {"SOURCE_URL", json::StringAt(spec, {"source", "git", "uri"})},
           {"SOURCE_REF", json::StringAt(spec, {"source", "git", "ref"})},
           {"SOURCE_CONTEXT_DIR",
            json::StringAt(spec, {"source", "contextDir"})},
           {"DOCKERFILE", json::StringAt(spec, {"source", "dockerfile"})},
           {"BASE_IMAGE", base_image},
           {"OUTPUT_IMAGE", output_image}}) {
    // The kubelet would expand $(NAME), and halve $$.
    contract.push_back(
        {{"name", name}, {"value", absl::StrReplaceAll(value, {{"$", "$$"}})}});
  }

  // The profile overrides the Build's choices, and both override these.
  json::Value pod;
  json::Ensure(pod, {"spec", "automountServiceAccountToken"}) = false;
  if (const json::Value& nodes = json::At(spec, {"nodeSelector"});
      nodes.is_object())
    json::Ensure(pod, {"spec", "nodeSelector"}) = nodes;
  json::MergePatch(pod, json::At(profile, {"spec", "template"}));
  json::Ensure(pod, {"metadata", "labels", kBuildLabel}) = build.id().name;
  json::Ensure(pod, {"spec", "serviceAccountName"}) =
      json::At(spec, {"serviceAccountName"});
  json::Ensure(pod, {"spec", "restartPolicy"}) = "Never";
  MountInputs(spec, pod);
  for (json::Value* container : ContainersOf(pod)) {
    AddEnvironment(*container, json::ArrayAt(spec, {"env"}), false);
    AddEnvironment(*container, contract, true);
    json::Ensure(*container, {"terminationMessagePolicy"}) =
        "FallbackToLogsOnError";
    // The profile's resources are only defaults.
    if (const json::Value& resources = json::At(spec, {"resources"});
        resources.is_object())
      json::Ensure(*container, {"resources"}) = resources;
  }

  json::Value job = engine::Named({"batch/v1", "Job"}, JobName(build));
  json::Ensure(job, {"metadata", "annotations", kOutputAnnotation}) =
      output_image;
  json::Ensure(job, {"spec"}) = {
      {"backoffLimit", 0},
      {"activeDeadlineSeconds", json::At(spec, {"completionDeadlineSeconds"})},
      {"template", std::move(pod)}};
  return job;
}

}  // namespace trimtab::orchestrator::builds
