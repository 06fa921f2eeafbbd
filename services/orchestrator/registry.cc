#include "services/orchestrator/registry.h"

#include "absl/status/status_macros.h"
#include "absl/strings/strip.h"
#include "services/orchestrator/builds/builds.h"
#include "services/orchestrator/claims/claims.h"
#include "services/orchestrator/controllers/controllers.h"
#include "services/orchestrator/external/external.h"
#include "services/orchestrator/gateways/gateways.h"
#include "services/orchestrator/idling/idling.h"
#include "services/orchestrator/images/image_streams.h"
#include "services/orchestrator/namespace_defaults/namespace_defaults.h"
#include "services/orchestrator/rollouts/rollouts.h"
#include "services/orchestrator/selection.h"
#include "services/orchestrator/templates/templates.h"

namespace trimtab::orchestrator {
namespace {

struct Registration {
  const char* name;
  Parts (*make)(const Context&);
  // Otherwise its objects name no class, and only the default one runs it.
  bool every_class = false;
};

template <std::shared_ptr<BuiltIn> (*Make)(const Context&)>
Parts Alone(const Context& context) {
  return {Make(context)};
}

constexpr Registration kRegistry[] = {
    {builds::kName, builds::Make},
    {claims::kName, Alone<claims::Make>},
    {controllers::kName, Alone<controllers::Make>, true},
    {external::kName, external::Make},
    {gateways::kName, gateways::Make},
    {idling::kName, Alone<idling::Make>},
    {images::kName, images::Make},
    {namespace_defaults::kName, Alone<namespace_defaults::Make>},
    {rollouts::kName, rollouts::Make},
    {templates::kName, Alone<templates::Make>},
};

}  // namespace

absl::StatusOr<std::unique_ptr<BuiltIns>> BuiltIns::Start(
    std::string_view selection, const Context& context) {
  std::set<std::string> known;
  for (const Registration& each : kRegistry) known.insert(each.name);
  ABSL_ASSIGN_OR_RETURN(const std::set<std::string> selected,
                        Select(selection, known));
  // All the names first, so that no Controller object can take one.
  for (const std::string& name : known) {
    context.roster.Put({.name = name,
                        .built_in = true,
                        .reason = "SwitchedOff",
                        .message = "--controllers or --class leaves it out"});
  }
  std::unique_ptr<BuiltIns> all(new BuiltIns(context.roster, known));
  for (const auto& [name, make, every_class] : kRegistry) {
    if (!selected.contains(name) ||
        (!every_class && context.class_name != kDefaultClass))
      continue;
    const Parts parts = make(context);
    for (const std::shared_ptr<BuiltIn>& part : parts) {
      all->started_.push_back(part);
      const auto controller = std::make_shared<engine::Controller>(
          part->MakeSpec(), part,
          engine::Controller::Environment{context.cluster, context.leading});
      part->Start(*controller);
      const std::string listed(
          part == parts.front()
              ? name
              : absl::StripPrefix(controller->spec().name, "suite."));
      all->names_.insert(listed);
      context.roster.Put(
          {.name = listed, .built_in = true, .controller = controller});
    }
  }
  return all;
}

BuiltIns::~BuiltIns() {
  roster_.SetLeading(false);
  for (const auto& built_in : started_) built_in->Stop();
  for (const std::string& name : names_) roster_.Remove(name);
}

}  // namespace trimtab::orchestrator
