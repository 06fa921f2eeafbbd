#include "libs/engine/glance.h"

#include "absl/strings/numbers.h"
#include "libs/json/scan.h"

namespace trimtab::engine {
namespace {

json::Members MembersOf(std::string_view text) {
  return text.empty() ? json::Members()
                      : json::ScanObject(text).value_or(json::Members());
}

std::vector<std::string_view> ElementsOf(std::string_view text) {
  if (text.empty()) return {};
  return json::ScanArray(text).value_or(std::vector<std::string_view>());
}

}  // namespace

Glance Glance::At(const Spec& spec, std::string_view parent) {
  const json::Members top = MembersOf(parent);
  const json::Members metadata = MembersOf(top.Find("metadata"));
  Glance glance{.deleting = !metadata.FindString("deletionTimestamp").empty()};
  if (!absl::SimpleAtoi(metadata.Find("generation"), &glance.generation))
    glance.generation = 0;
  for (const std::string_view element :
       ElementsOf(metadata.Find("finalizers"))) {
    const std::string finalizer = json::ScalarText(element);
    glance.orphaning |= finalizer == "orphan";
    glance.held |= finalizer == spec.Finalizer();
  }
  for (const std::string_view element :
       ElementsOf(MembersOf(top.Find("status")).Find("conditions"))) {
    const json::Members condition = MembersOf(element);
    glance.observed |=
        condition.FindString("type") == spec.ready_condition &&
        condition.Find("observedGeneration") == metadata.Find("generation");
  }
  return glance;
}

}  // namespace trimtab::engine
