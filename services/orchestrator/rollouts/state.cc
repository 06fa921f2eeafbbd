#include "services/orchestrator/rollouts/state.h"

#include <array>

#include "libs/engine/status.h"

namespace trimtab::orchestrator::rollouts {
namespace {

constexpr auto kStages = std::to_array<std::string_view>(
    {"PreHook", "Deploying", "AwaitingPromotion", "Promoting", "PostHook"});

Placement Read(const json::Value& stored) {
  Placement placement{json::IntAt(stored, {"revision"}),
                      json::IntAt(stored, {"slot"}),
                      std::string(json::StringAt(stored, {"hash"}))};
  if (const auto until = json::StringAt(stored, {"until"}); !until.empty())
    placement.until = engine::TimeOf(until);
  return placement;
}

json::Value Write(const Placement& placement) {
  json::Object stored = {{"revision", placement.revision},
                         {"slot", placement.slot},
                         {"hash", placement.hash}};
  if (placement.until != absl::InfiniteFuture())
    stored["until"] = engine::Timestamp(placement.until);
  return stored;
}

}  // namespace

std::string_view StageName(Stage stage) {
  return kStages[static_cast<size_t>(stage)];
}

State State::From(const json::Value& stored) {
  State state{
      .latest_revision = json::IntAt(stored, {"latestRevision"}),
      .previous_revision = json::IntAt(stored, {"previousRevision"}),
      .template_hash = std::string(json::StringAt(stored, {"templateHash"}))};
  if (const json::Value& live = json::At(stored, {"live"}); live.is_object())
    state.live = Read(live);
  if (const json::Value& next = json::At(stored, {"next"}); next.is_object())
    state.next = Read(next);
  for (size_t i = 0; i < kStages.size(); ++i) {
    if (kStages[i] == json::StringAt(stored, {"stage"}))
      state.stage = static_cast<Stage>(i);
  }
  for (const json::Value& each : json::ArrayAt(stored, {"retiring"}))
    state.retiring.push_back(Read(each));
  if (const json::Value& failure = json::At(stored, {"failure"});
      failure.is_object()) {
    state.failure = {json::IntAt(failure, {"revision"}),
                     std::string(json::StringAt(failure, {"reason"})),
                     std::string(json::StringAt(failure, {"message"}))};
  }
  return state;
}

json::Object State::ToJson() const {
  json::Object stored;
  if (latest_revision > 0) stored["latestRevision"] = latest_revision;
  if (previous_revision > 0) stored["previousRevision"] = previous_revision;
  if (!template_hash.empty()) stored["templateHash"] = template_hash;
  if (live) stored["live"] = Write(*live);
  if (next) {
    stored["next"] = Write(*next);
    stored["stage"] = StageName(stage);
  }
  json::Array leaving;
  for (const Placement& each : retiring) leaving.push_back(Write(each));
  if (!leaving.empty()) stored["retiring"] = std::move(leaving);
  if (failure)
    stored["failure"] = {{"revision", failure->revision},
                         {"reason", failure->reason},
                         {"message", failure->message}};
  return stored;
}

const Placement* State::serving() const {
  if (next && (!live || stage >= Stage::kPromoting)) return &*next;
  return live ? &*live : nullptr;
}

}  // namespace trimtab::orchestrator::rollouts
