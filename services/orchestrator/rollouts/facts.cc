#include "services/orchestrator/rollouts/facts.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/readiness.h"
#include "libs/pki/digest.h"
#include "services/orchestrator/images/stream_tag.h"
#include "services/orchestrator/pod_template.h"

namespace trimtab::orchestrator::rollouts {
namespace {

template <typename Key>
const json::Value& Lookup(const std::map<Key, json::Value>& objects,
                          const Key& key) {
  static const json::Value none;
  const auto found = objects.find(key);
  return found == objects.end() ? none : found->second;
}

}  // namespace

std::string HashOf(const json::Value& pod_template) {
  return pki::ShortDigest(json::SerializeSorted(pod_template));
}

int64_t NumberAt(const json::Value& object, json::Path path) {
  int32_t number = 0;
  return absl::SimpleAtoi(json::StringAt(object, path), &number) ? number : 0;
}

Facts::Facts(const v1::ReconcileRequest& request, const engine::Parent& parent,
             Asker& asker, absl::Time time)
    : rollout(parent),
      spec(json::At(parent.object(), {"spec"})),
      now(time),
      wanted(json::At(spec, {"template"})) {
  for (const std::string& text : request.children()) {
    json::Value child = json::Parse(text).value_or(nullptr);
    const engine::ObjectId id = engine::ObjectId::Of(child);
    if (id.kind == "Deployment") {
      const int64_t slot =
          NumberAt(child, {"spec", "selector", "matchLabels", kSlotLabel});
      deployments[slot] = std::move(child);
    } else if (id.kind == "ControllerRevision") {
      const int64_t revision = json::IntAt(child, {"revision"});
      revisions[revision] = std::move(child);
    } else if (id.kind == "Job") {
      jobs[id.name] = std::move(child);
    } else if (id.name == parent.id().name) {
      service = std::move(child);
    }
  }
  for (json::Value* container : ContainersOf(wanted)) {
    const std::string name(json::StringAt(*container, {"name"}));
    const json::Value& trigger =
        EntryOf(json::ArrayAt(spec, {"triggers"}), "container", name);
    const bool follows =
        trigger.is_object() && !json::BoolAt(trigger, {"paused"});
    if (follows)
      json::Ensure(*container, {"image"}) =
          images::ImageOf(json::At(trigger, {"from"}), asker);
    if (!absl::StripAsciiWhitespace(json::StringAt(*container, {"image"}))
             .empty())
      continue;
    missing =
        follows
            ? images::StreamTag::Of(json::At(trigger, {"from"})).ToString() +
                  " has no image yet."
            : "The container " + name + " has no image.";
  }
  if (missing.empty()) {
    wanted_hash = HashOf(wanted);
  } else {
    wanted = nullptr;
  }
}

const json::Value& Facts::Deployment(int64_t slot) const {
  return Lookup(deployments, slot);
}

std::string Facts::JobName(int64_t revision, std::string_view hook) const {
  return absl::StrCat(rollout.id().name, "-", revision, "-", hook);
}

const json::Value& Facts::Job(int64_t revision, std::string_view hook) const {
  return Lookup(jobs, JobName(revision, hook));
}

const json::Value& Facts::TemplateOf(const Placement& placement) const {
  if (placement.hash == wanted_hash) return wanted;
  const json::Value& stored =
      json::At(Lookup(revisions, placement.revision), {"data"});
  if (HashOf(stored) == placement.hash && CheckPodTemplate(stored).ok())
    return stored;
  const json::Value& deployment = Deployment(placement.slot);
  const bool has_it =
      json::StringAt(deployment, {"metadata", "annotations",
                                  kHashAnnotation}) == placement.hash;
  return json::At(deployment, {has_it ? "spec" : "", "template"});
}

int64_t Facts::Asked(std::string_view verb) const {
  return NumberAt(rollout.object(), {"metadata", "annotations",
                                     absl::StrCat("trimtab.io/", verb)});
}

bool Facts::IsApplied(const Placement& placement) const {
  const json::Value& deployment = Deployment(placement.slot);
  return NumberAt(deployment, {"metadata", "annotations",
                               kRevisionAnnotation}) == placement.revision &&
         json::IntAt(deployment, {"status", "observedGeneration"}) >=
             json::IntAt(deployment, {"metadata", "generation"});
}

bool Facts::IsUp(const Placement& placement, int64_t size) const {
  const json::Value& deployment = Deployment(placement.slot);
  return IsApplied(placement) &&
         json::IntAt(deployment, {"spec", "replicas"}) == size &&
         engine::IsReady(deployment, true);
}

bool Facts::IsOverdue(const Placement& placement) const {
  return IsApplied(placement) &&
         json::StringAt(
             engine::ConditionOf(Deployment(placement.slot), "Progressing"),
             {"reason"}) == "ProgressDeadlineExceeded";
}

}  // namespace trimtab::orchestrator::rollouts
