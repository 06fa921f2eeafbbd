#include "services/orchestrator/registry.h"

#include "absl/status/status_macros.h"
#include "services/orchestrator/claims/claims.h"
#include "services/orchestrator/controllers/controllers.h"
#include "services/orchestrator/idling/idling.h"
#include "services/orchestrator/namespace_defaults/namespace_defaults.h"
#include "services/orchestrator/selection.h"
#include "services/orchestrator/templates/templates.h"

namespace trimtab::orchestrator {
namespace {

struct Registration {
  const char* name;
  std::shared_ptr<BuiltIn> (*make)(const Context&);
  // Otherwise its objects name no class, and only the default one runs it.
  bool every_class = false;
};

constexpr Registration kRegistry[] = {
    {claims::kName, claims::Make},
    {controllers::kName, controllers::Make, true},
    {idling::kName, idling::Make},
    {namespace_defaults::kName, namespace_defaults::Make},
    {templates::kName, templates::Make},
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
  std::unique_ptr<BuiltIns> all(new BuiltIns(context.roster));
  for (const auto& [name, make, every_class] : kRegistry) {
    if (!selected.contains(name) ||
        (!every_class && context.class_name != kDefaultClass))
      continue;
    const std::shared_ptr<BuiltIn> built_in =
        all->started_.emplace_back(make(context));
    const auto controller = std::make_shared<engine::Controller>(
        built_in->MakeSpec(), built_in,
        engine::Controller::Environment{context.cluster, context.leading});
    built_in->Start(*controller);
    context.roster.Put(
        {.name = name, .built_in = true, .controller = controller});
  }
  return all;
}

BuiltIns::~BuiltIns() {
  roster_.SetLeading(false);
  for (const auto& built_in : started_) built_in->Stop();
  for (const Registration& each : kRegistry) roster_.Remove(each.name);
}

}  // namespace trimtab::orchestrator
