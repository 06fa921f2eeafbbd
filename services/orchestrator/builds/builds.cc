#include "services/orchestrator/builds/builds.h"

#include "services/orchestrator/asker.h"
#include "services/orchestrator/builds/build.h"
#include "services/orchestrator/builds/config.h"
#include "services/orchestrator/builds/job.h"
#include "services/orchestrator/checked_kind.h"
#include "services/orchestrator/planned_kind.h"

namespace trimtab::orchestrator::builds {

Parts Make(const Context& context) {
  constexpr char kProbeSpec[] =
      R"({"serviceAccountName":"trimtab-policy-probe","profile":"a"})";
  engine::Spec builds = context.SpecOf(kName, kName, OwnKind("Build"));
  builds.children = {{"batch/v1", "Job"}};
  builds.related = {{OwnKind("Build")}, {OwnKind("BuildProfile")}};
  engine::Spec configs =
      context.SpecOf(kName, "build-configs", OwnKind("BuildConfig"));
  configs.children = {OwnKind("Build")};
  return {MakePlannedKind(context, std::move(builds), kProbeSpec, PlanBuild),
          MakePlannedKind(context, std::move(configs), kProbeSpec, PlanConfig),
          MakeCheckedKind(context, kName, "build-profiles", "BuildProfile",
                          CheckProfile)};
}

}  // namespace trimtab::orchestrator::builds
