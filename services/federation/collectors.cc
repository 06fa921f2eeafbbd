#include "services/federation/collectors.h"

#include "libs/engine/problem.h"
#include "libs/json/fields.h"

namespace trimtab::federation {
namespace {

void CollectMembers(const Roster& roster, serving::Samples& samples) {
  for (const store::ObjectPtr& stored : roster.objects()) {
    const json::Value object = json::Parse(stored->Text()).value_or(nullptr);
    const Member member = Member::Of(object);
    const prometheus::Labels labels = {{"member", member.name}};
    const auto count = [&](std::string_view field) {
      return static_cast<double>(
          json::IntAt(object, {"status", field, "count"}));
    };
    samples.Gauge("trimtab_federation_member_ready",
                  "Whether a member is ready.", labels, member.ready);
    samples.Gauge("trimtab_federation_member_unclaimed_copies",
                  "Copies there that no Propagation lists.", labels,
                  count("unclaimed"));
    samples.Gauge("trimtab_federation_member_tombstones",
                  "Removals there that were not waited for.", labels,
                  count("tombstones"));
  }
}

void CollectPropagations(const Waker& waker, serving::Samples& samples) {
  const auto all = waker.Propagations();
  if (!all.ok()) return;
  std::map<std::string, double> counts = {
      {"True", 0}, {"False", 0}, {"Unknown", 0}};
  for (const store::ObjectPtr& stored : *all) {
    const std::string text = stored->Text();
    const auto types =
        json::ScalarsAt(text, {"status", "conditions", "*", "type"});
    const auto states =
        json::ScalarsAt(text, {"status", "conditions", "*", "status"});
    const size_t place = std::ranges::find(types, "Ready") - types.begin();
    ++counts[place < states.size() ? states[place] : "Unknown"];
  }
  for (const auto& [ready, count] : counts)
    samples.Gauge("trimtab_federation_propagations",
                  "Propagations of both kinds.", {{"ready", ready}}, count);
}

}  // namespace

void Collect(const PropagationParts& parts, serving::Samples& samples) {
  for (const absl::Status& health : parts.views.Health()) {
    const char* state = health.ok() ? "serving"
                        : engine::ReasonOf(health) == engine::Reason::kStarting
                            ? "starting"
                            : "failing";
    samples.Gauge("trimtab_federation_member_watches",
                  "Watches of copies on members.", {{"state", state}}, 1);
  }
  samples.Gauge("trimtab_federation_errands",
                "Work on members that waits or runs.", {},
                static_cast<double>(parts.courier.load()));
  CollectMembers(parts.roster, samples);
  CollectPropagations(parts.waker, samples);
}

}  // namespace trimtab::federation
