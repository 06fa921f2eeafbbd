// Fifty definitions are started and stopped, three times over.
#include "benchmarks/definitions.h"

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "benchmarks/benchmarks.h"
#include "libs/claims/crds.h"
#include "libs/engine/spec.h"
#include "libs/json/yaml.h"
#include "libs/os/wait.h"

namespace trimtab::bench {
namespace {

using Bound = Report::Bound;
using Objects = std::vector<json::Value>;

constexpr int kCount = 50;
constexpr char kWork[] = "definitions, 50 definitions";

absl::Status Send(Lab& lab, api::Write::Verb verb, const Objects& objects) {
  return lab.Write(static_cast<int>(objects.size()), [&](int i) {
    const engine::Kind kind = engine::Kind::Of(objects[i]);
    return MakeWrite(
        verb, cluster::MakeKind(kind.api_version, kind.kind), "",
        engine::ObjectId::Of(objects[i]).name,
        verb == api::Write::VERB_DELETE ? "" : json::Serialize(objects[i]));
  });
}

absl::Status StartOnTheSuite(Lab& lab, const Objects& definitions) {
  Tally ready(
      lab.admin(),
      cluster::MakeKind(engine::kApiVersion, "CompositeResourceDefinition"), "",
      kCount, {"status", "conditions", "*", "reason"},
      {"WatchingCompositeResource", "WatchingCompositeResourceClaim",
       "NoInstances", "Running"});
  ABSL_RETURN_IF_ERROR(ready.AwaitSynced());
  ABSL_RETURN_IF_ERROR(Send(lab, api::Write::VERB_CREATE, definitions));
  return ready.Await();
}

// The definitions, their CRDs, and a first list of each kind. It writes no
// role, finalizer or status.
absl::Status StartBare(Lab& lab, const Objects& definitions) {
  Objects crds;
  for (const json::Value& definition : definitions) {
    ABSL_ASSIGN_OR_RETURN(const Objects own, claims::RenderCrds(definition));
    crds.insert(crds.end(), own.begin(), own.end());
  }
  ABSL_RETURN_IF_ERROR(Send(lab, api::Write::VERB_CREATE, definitions));
  ABSL_RETURN_IF_ERROR(Send(lab, api::Write::VERB_CREATE, crds));
  for (const json::Value& crd : crds) {
    const std::string collection =
        absl::StrCat("/apis/", json::StringAt(crd, {"spec", "group"}), "/v1/",
                     json::StringAt(crd, {"spec", "names", "plural"}));
    ABSL_RETURN_IF_ERROR(os::Eventually(absl::Minutes(1), [&] {
      return lab.plane()
          .client()
          .Send({.path = collection + "?limit=1"})
          .status();
    }));
  }
  return absl::OkStatus();
}

absl::Status AwaitNone(Lab& lab) {
  return os::Eventually(absl::Minutes(5), [&]() -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(
        const std::string list,
        lab.plane().client().Send(
            {.path = "/apis/trimtab.io/v1alpha1/"
                     "compositeresourcedefinitions?limit=1"}));
    return list.find(R"("items":[])") != std::string::npos
               ? absl::OkStatus()
               : absl::UnavailableError("definitions are left");
  });
}

// What the two services hold, by figure.
std::map<std::string, double> Holdings(Lab& lab) {
  const std::vector<os::Process> own = lab.Find({"gateway", "orchestrator"});
  AwaitSettledMemory(own);
  const std::vector<os::Process> orchestrator = lab.Find({"orchestrator"});
  const std::string gateway =
      lab.suite().Fetch("gateway", "/metrics").value_or("");
  const auto descriptors = std::filesystem::directory_iterator(
      absl::StrCat("/proc/", orchestrator.at(0).id, "/fd"));
  return {
      {"memory, MiB", Memory(own, "VmRSS") / (1 << 20)},
      {"threads",
       own.at(0).Statistic("Threads") + own.at(1).Statistic("Threads")},
      {"orchestrator's descriptors", std::distance(descriptors, {})},
      {"upstream watches",
       SumMetric(gateway, {"trimtab_gateway_upstream_watches{"})},
      {"subscribers", SumMetric(gateway, {"trimtab_gateway_subscribers{"})}};
}

absl::Status RunSide(const std::string& side, Report& report) {
  ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
  const bool bare = side == "floor";
  if (!bare) {
    ABSL_RETURN_IF_ERROR(lab->suite().Launch({"gateway"}));
    ABSL_RETURN_IF_ERROR(lab->suite().Start({"orchestrator"}));
  }
  const auto note = [&](const std::string& when) {
    for (const auto& [figure, value] : Holdings(*lab))
      report.Add(kWork, side, absl::StrCat(when, ", ", figure), value);
  };
  for (int round = 1; round <= (bare ? 1 : 3); ++round) {
    Objects definitions(kCount);
    for (int i = 0; i < kCount; ++i) {
      ABSL_ASSIGN_OR_RETURN(
          definitions[i], MakeDefinition(*lab, absl::StrCat("g", i, ".r", round,
                                                            ".example.org")));
    }
    if (!bare && round == 1) note("before");
    AwaitQuiet(lab->Kubernetes());
    const double server_before = CpuSeconds(lab->Kubernetes());
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(bare ? StartBare(*lab, definitions)
                              : StartOnTheSuite(*lab, definitions));
    if (round == 1) {
      report.Add(kWork, side, "start, definitions/s",
                 kCount / absl::ToDoubleSeconds(os::Monotonic() - start));
      AwaitQuiet(lab->Kubernetes());
      report.Add(
          kWork, side, "start, API server CPU ms/definition",
          (CpuSeconds(lab->Kubernetes()) - server_before) * 1000 / kCount);
    }
    if (bare) break;
    if (round == 1) note("running");
    ABSL_RETURN_IF_ERROR(Send(*lab, api::Write::VERB_DELETE, definitions));
    ABSL_RETURN_IF_ERROR(AwaitNone(*lab));
    if (round != 2) note(absl::StrCat("after stop ", round));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<json::Value> MakeDefinition(const Lab& lab,
                                           const std::string& group) {
  ABSL_ASSIGN_OR_RETURN(
      const std::string text,
      os::ReadFile(lab.suite().root() + "/examples/database/definition.yaml"));
  ABSL_ASSIGN_OR_RETURN(const auto documents,
                        json::ParseYaml(absl::StrReplaceAll(
                            text, {{"example.trimtab.io", group}})));
  return documents.at(0);
}

absl::Status Definitions(const Settings& settings, Report& report) {
  if (!settings.small || settings.only == "function") return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(
      InTurn(settings, kWork, {"trimtab", "floor"},
             [&](const std::string& side) { return RunSide(side, report); }));
  if (!settings.only.empty()) return absl::OkStatus();
  report.Ratio(kWork, "start, definitions/s", "trimtab", "floor",
               Bound::kAtLeast, 0.8);
  const auto growth = [&](const std::string& since, const std::string& figure) {
    return report.Median(kWork, "trimtab", "after stop 3, " + figure) -
           report.Median(kWork, "trimtab", absl::StrCat(since, ", ", figure));
  };
  for (const std::string figure :
       {"upstream watches", "subscribers", "orchestrator's descriptors"})
    report.Target(kWork, "left by 150 stops, " + figure,
                  growth("before", figure), Bound::kAtMost, 0);
  // Pools keep some of what the first round made them grow by; a leak of one
  // thread, or 50 KiB, for each definition would show.
  report.Target(kWork, "left by 100 stops, threads",
                growth("after stop 1", "threads"), Bound::kAtMost, 20);
  report.Target(kWork, "left by 100 stops, memory, MiB",
                growth("after stop 1", "memory, MiB"), Bound::kAtMost, 5);
  return absl::OkStatus();
}

}  // namespace trimtab::bench
