#include "services/orchestrator/images/triggers.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "services/orchestrator/images/stream_tag.h"

namespace trimtab::orchestrator::images {
namespace {

// A container: its list, and its place in that.
using Target = std::pair<std::string_view, size_t>;

absl::StatusOr<Target> TargetOf(std::string_view path, std::string_view prefix,
                                const json::Value& pod) {
  const auto invalid = [whole = path](std::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("the fieldPath ", whole, " ", why));
  };
  const bool framed = absl::ConsumePrefix(&path, prefix) &&
                      absl::ConsumeSuffix(&path, "].image");
  const std::string_view list =
      path.starts_with("init") ? "initContainers" : "containers";
  if (!framed || !absl::ConsumePrefix(&path, list) ||
      !absl::ConsumePrefix(&path, "["))
    return invalid(absl::StrCat("is not like ", prefix, "containers[0].image"));
  const json::Array& containers = json::ArrayAt(pod, {list});
  size_t index = 0;
  if (absl::SimpleAtoi(path, &index) && index < containers.size())
    return Target{list, index};
  for (index = 0; index < containers.size(); ++index) {
    if (path == absl::StrCat("?(@.name==\"",
                             json::StringAt(containers[index], {"name"}),
                             "\")"))
      return Target{list, index};
  }
  return invalid("names no container");
}

}  // namespace

absl::StatusOr<json::Value> PlanTriggers(
    const json::Value& workload, const engine::ObjectId& stream,
    const std::map<std::string, std::string>& newest) {
  const engine::ObjectId id = engine::ObjectId::Of(workload);
  const std::string_view text = json::StringAt(
      workload, {"metadata", "annotations", kTriggersAnnotation});
  const json::Value triggers = json::Parse(text).value_or(nullptr);
  if (!triggers.is_array()) {
    if (!absl::StrContains(text, stream.name + ":")) return json::Value();
    return absl::InvalidArgumentError("its triggers are not a JSON list");
  }
  const bool cron = id.kind == "CronJob";
  const std::string_view prefix =
      cron ? "spec.jobTemplate.spec.template.spec." : "spec.template.spec.";
  const json::Value& holder =
      cron ? json::At(workload, {"spec", "jobTemplate"}) : workload;
  const json::Value& pod = json::At(holder, {"spec", "template", "spec"});

  json::Value lists;
  std::map<Target, bool> taken;  // And whether by this stream.
  for (const json::Value& trigger : triggers.get_array()) {
    const StreamTag from = StreamTag::Of(json::At(trigger, {"from"}));
    const bool ours =
        json::StringAt(trigger, {"from", "kind"}) == "ImageStreamTag" &&
        from.stream == stream.name &&
        (from.ns.empty() ? id.ns : from.ns) == stream.ns;
    const absl::StatusOr<Target> target =
        TargetOf(json::StringAt(trigger, {"fieldPath"}), prefix, pod);
    if (!target.ok() && !ours) continue;
    ABSL_RETURN_IF_ERROR(target.status());
    // Two streams would fight over the container.
    if (const auto [entry, added] = taken.emplace(*target, ours);
        !added && (ours || entry->second))
      return absl::InvalidArgumentError("two triggers name one container");
    const auto image = newest.find(from.tag);
    // OpenShift's own examples quote it.
    const bool paused = json::BoolAt(trigger, {"paused"}) ||
                        json::StringAt(trigger, {"paused"}) == "true";
    const auto& [list, index] = *target;
    if (!ours || paused || image == newest.end() ||
        json::StringAt(json::ArrayAt(pod, {list})[index], {"image"}) ==
            image->second)
      continue;
    // A merge patch replaces a list whole.
    json::Value& containers = json::Ensure(lists, {list});
    if (containers.is_null()) containers = json::At(pod, {list});
    json::Ensure(containers.get_array()[index], {"image"}) = image->second;
  }
  json::Value patch;
  if (!lists.is_null())
    json::Ensure(cron ? json::Ensure(patch, {"spec", "jobTemplate"}) : patch,
                 {"spec", "template", "spec"}) = std::move(lists);
  return patch;
}

}  // namespace trimtab::orchestrator::images
