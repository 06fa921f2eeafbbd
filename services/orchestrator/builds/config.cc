#include "services/orchestrator/builds/config.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "libs/pki/digest.h"
#include "services/orchestrator/builds/build.h"
#include "services/orchestrator/builds/outcome.h"
#include "services/orchestrator/images/stream_tag.h"
#include "services/orchestrator/memory.h"

namespace trimtab::orchestrator::builds {
namespace {

using images::StreamTag;

// On a BuildConfig, each new value asks for one build, which gets it too.
constexpr char kRequestAnnotation[] = "trimtab.io/build-request";
// On a Build: the digest of what its config said to build.
constexpr char kRecipeAnnotation[] = "trimtab.io/recipe";
constexpr int kMaxUnfinished = 100;

int64_t NumberOf(const json::Value& build) {
  return json::IntAt(build, {"spec", "number"});
}

std::string_view AnnotationOf(const json::Value& object, const char* key) {
  return json::StringAt(object, {"metadata", "annotations", key});
}

std::string RecipeOf(const json::Value& spec) {
  json::Array parts;
  for (const char* field : {"profile", "source", "from", "output", "env"})
    parts.push_back(json::At(spec, {field}));
  return pki::ShortDigest(json::SerializeSorted(parts));
}

// The triggers that a build has answered. It is made first, and noted on its
// config afterwards, so that a crash neither loses nor repeats it.
json::Value Answered(const json::Value& build) {
  return {{"lastVersion", NumberOf(build)},
          {"recipe", AnnotationOf(build, kRecipeAnnotation)},
          {"baseImage", json::StringAt(build, {"spec", "from", "name"})},
          {"request", AnnotationOf(build, kRequestAnnotation)}};
}

std::vector<std::string> CausesOf(const json::Value& config,
                                  const json::Value& state,
                                  const std::string& base) {
  const json::Value& spec = json::At(config, {"spec"});
  const auto on = [&](const char* trigger) {
    return absl::c_linear_search(json::StringsAt(spec, {"triggers"}), trigger);
  };
  std::vector<std::string> causes;
  if (on("ConfigChange") && RecipeOf(spec) != json::StringAt(state, {"recipe"}))
    causes.emplace_back("ConfigChange");
  if (on("ImageChange") &&
      json::StringAt(spec, {"from", "kind"}) == "ImageStreamTag" &&
      base != json::StringAt(state, {"baseImage"}))
    causes.emplace_back("ImageChange");
  const std::string_view request = AnnotationOf(config, kRequestAnnotation);
  if (!request.empty() && request != json::StringAt(state, {"request"}))
    causes.emplace_back("Request");
  return causes;
}

json::Value MakeBuild(const engine::Parent& config, int64_t number,
                      const std::string& base,
                      const std::vector<std::string>& causes) {
  json::Value spec = json::At(config.object(), {"spec"});
  json::Value build = engine::Named(
      OwnKind("Build"), absl::StrCat(config.id().name, "-", number));
  json::Ensure(build, {"metadata", "labels", kConfigLabel}) = config.id().name;
  json::Ensure(build, {"metadata", "annotations"}) = {
      {kRecipeAnnotation, RecipeOf(spec)},
      {kRequestAnnotation, AnnotationOf(config.object(), kRequestAnnotation)}};
  for (const char* field :
       {"triggers", "successfulBuildsHistoryLimit", "failedBuildsHistoryLimit"})
    json::Erase(spec, {field});
  if (!base.empty())
    json::Ensure(spec, {"from"}) = {{"kind", "DockerImage"}, {"name", base}};
  json::Ensure(spec, {"number"}) = number;
  json::Ensure(spec, {"triggeredBy"}) = absl::StrJoin(causes, ", ");
  json::Ensure(build, {"spec"}) = std::move(spec);
  return build;
}

// Keeps those that run, and the newest that have ended. Returns how many run.
int KeepHistory(const json::Value& spec,
                const std::vector<json::Value>& newest_first,
                v1::ReconcileResponse& reply) {
  int64_t successes = json::IntAt(spec, {"successfulBuildsHistoryLimit"});
  int64_t failures = json::IntAt(spec, {"failedBuildsHistoryLimit"});
  int unfinished = 0;
  for (const json::Value& build : newest_first) {
    const std::string_view phase = json::StringAt(build, {"status", "phase"});
    if (!IsFinal(phase)) ++unfinished;
    if (!IsFinal(phase) || (phase == "Complete" ? successes : failures)-- > 0)
      engine::KeepChild(reply, build);
  }
  reply.set_complete(true);
  return unfinished;
}

bool FeedsItself(const engine::Parent& config) {
  const auto tag = [&](json::Path path) -> std::optional<StreamTag> {
    const json::Value& reference = json::At(config.object(), path);
    if (json::StringAt(reference, {"kind"}) != "ImageStreamTag")
      return std::nullopt;
    StreamTag it = StreamTag::Of(reference);
    if (it.ns.empty()) it.ns = config.id().ns;
    return it;
  };
  return tag({"spec", "from"}) &&
         tag({"spec", "from"}) == tag({"spec", "output", "to"}) &&
         absl::c_linear_search(
             json::StringsAt(config.object(), {"spec", "triggers"}),
             "ImageChange");
}

}  // namespace

absl::StatusOr<v1::ReconcileResponse> PlanConfig(
    const v1::ReconcileRequest& request, const engine::Parent& config,
    absl::Time) {
  if (FeedsItself(config))
    return absl::InvalidArgumentError(
        "its output is its base image, so ImageChange would build for ever");
  const json::Value& spec = json::At(config.object(), {"spec"});
  std::vector<json::Value> builds =
      engine::ChildrenOf(request, "Build", config.id().ns);
  std::ranges::sort(builds, std::greater(), NumberOf);
  const Memory memory(config,
                      {"lastVersion", "recipe", "baseImage", "request"});
  json::Value state = memory.recalled();
  if (!builds.empty() &&
      NumberOf(builds[0]) > json::IntAt(state, {"lastVersion"}))
    state = Answered(builds[0]);

  v1::ReconcileResponse reply;
  memory.Save(reply, state.get_object());
  const int unfinished = KeepHistory(spec, builds, reply);
  Asker asker(request, reply);
  const json::Value& from = json::At(spec, {"from"});
  const std::string base = from.is_null() ? "" : images::ImageOf(from, asker);
  const std::vector<std::string> causes =
      CausesOf(config.object(), state, base);
  if (from.is_object() && base.empty()) {
    engine::AddCondition(reply, "Ready", false, "BaseImageMissing",
                         StreamTag::Of(from).ToString() + " has no image yet.");
  } else if (causes.empty()) {
    engine::AddCondition(reply, "Ready", true, "UpToDate",
                         "No build is waiting to be made.");
  } else if (unfinished >= kMaxUnfinished) {
    engine::AddCondition(
        reply, "Ready", false, "Queued",
        "It has 100 unfinished builds; the next is made when one ends.");
  } else {
    engine::AddChild(
        reply, MakeBuild(config, json::IntAt(state, {"lastVersion"}) + 1, base,
                         causes));
    reply.set_pending(true);
  }
  return reply;
}

}  // namespace trimtab::orchestrator::builds
