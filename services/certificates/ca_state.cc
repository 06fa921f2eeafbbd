#include "services/certificates/ca_state.h"

#include <array>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "libs/engine/status.h"

namespace trimtab::certificates {
namespace {

constexpr auto kPhases = std::to_array<std::string_view>(
    {"Stable", "Distribute", "Rotate", "Converge"});
constexpr int kVersion = 1;

std::string Text(absl::Time time) {
  return absl::FormatTime(absl::RFC3339_full, time, absl::UTCTimeZone());
}

}  // namespace

std::string_view NameOf(Phase phase) {
  return kPhases[static_cast<size_t>(phase)];
}

absl::StatusOr<CaState> CaState::Decode(const Data& data) {
  const auto at = [&](const std::string& key) {
    return data.contains(key) ? data.at(key) : "";
  };
  const json::Value stored = json::Parse(at("state.json")).value_or(nullptr);
  const auto* phase = absl::c_find(kPhases, json::StringAt(stored, {"phase"}));
  if (json::IntAt(stored, {"version"}) > kVersion)
    return absl::UnimplementedError("a later release wrote it");
  if (json::IntAt(stored, {"version"}) != kVersion || phase == kPhases.end() ||
      json::IntAt(stored, {"epoch"}) < 1)
    return absl::DataLossError("state.json is damaged");
  ABSL_ASSIGN_OR_RETURN(pki::Holder current,
                        pki::Holder::Parse({at("ca.crt"), at("ca.key")}),
                        _.SetPrepend() << "ca.crt and ca.key: ");
  const auto time = [&](std::string_view name) {
    return engine::TimeOf(json::StringAt(stored, {name}));
  };
  CaState state{.current = std::move(current),
                .phase = static_cast<Phase>(phase - kPhases.begin()),
                .epoch = static_cast<uint64_t>(json::IntAt(stored, {"epoch"})),
                .lineage = std::string(json::StringAt(stored, {"lineage"})),
                .reason = std::string(json::StringAt(stored, {"reason"})),
                .since = time("since"),
                .published_at = time("publishedAt"),
                .confirmed_at = time("confirmedAt"),
                .honoured = TokensFrom(json::At(stored, {"honoured"})),
                .earlier = json::StringsAt(stored, {"earlier"}),
                .cuts = json::StringsAt(stored, {"cuts"}),
                .quiet_until = time("quietUntil"),
                .declined = std::string(json::StringAt(stored, {"declined"}))};
  if (state.phase != Phase::kStable) {
    ABSL_ASSIGN_OR_RETURN(
        state.previous,
        pki::Holder::Parse({at("previous.crt"), at("previous.key")}),
        _.SetPrepend() << "previous.crt and previous.key: ");
  }
  return state;
}

Data CaState::Encode() const {
  const json::Value stored = {
      {"version", kVersion},
      {"phase", NameOf(phase)},
      {"epoch", epoch},
      {"lineage", lineage},
      {"reason", reason},
      {"since", Text(since)},
      {"publishedAt", Text(published_at)},
      {"confirmedAt", Text(confirmed_at)},
      {"honoured", ToJson(honoured)},
      {"earlier", json::Array(earlier.begin(), earlier.end())},
      {"cuts", json::Array(cuts.begin(), cuts.end())},
      {"quietUntil", Text(quiet_until)},
      {"declined", declined}};
  Data data = {{"state.json", json::Serialize(stored)},
               {"ca.crt", current.certificate.Pem()},
               {"ca.key", current.key.Pem()}};
  if (previous) {
    data["previous.crt"] = previous->certificate.Pem();
    data["previous.key"] = previous->key.Pem();
  }
  return data;
}

Signing CaState::signing() const {
  std::vector<pki::Certificate> roots = {current.certificate};
  if (previous && phase != Phase::kConverge)
    roots.push_back(previous->certificate);
  return {previous && phase == Phase::kDistribute ? *previous : current,
          std::move(roots), epoch, lineage};
}

}  // namespace trimtab::certificates
