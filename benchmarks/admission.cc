// Reviews are posted to a webhook's port as fast as it answers.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/lab.h"
#include "libs/json/fields.h"
#include "libs/os/wait.h"
#include "libs/sandbox/example.h"

namespace trimtab::bench {
namespace {

constexpr char kRate[] = "requests per core-second";

// A Deployment of about `bytes`, as the API server has it, in a review.
absl::StatusOr<std::string> MakeReview(Lab& lab, size_t bytes) {
  json::Array variables;
  for (size_t i = 0; 900 + i * 72 < bytes; ++i)
    variables.push_back(
        {{"name", absl::StrCat("SETTING_", i * 7919)},
         {"value", absl::StrCat("https://host-", i, ".example.com/v1/items")}});
  ABSL_ASSIGN_OR_RETURN(
      json::Value object,
      json::Parse(R"({"apiVersion":"apps/v1","kind":"Deployment",
      "metadata":{"name":"web","namespace":"default","labels":{"app":"web","team":"shop"}},
      "spec":{"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}}}}})"));
  json::Ensure(object, {"spec", "template", "spec", "containers"})
      .emplace_array()
      .push_back({{"name", "web"}, {"image", "nginx"}, {"env", variables}});
  ABSL_ASSIGN_OR_RETURN(
      const std::string stored,
      lab.plane().client().Send(
          {.method = "POST",
           .path = "/apis/apps/v1/namespaces/default/deployments?dryRun=All",
           .body = json::Serialize(object)}));
  return absl::StrCat(
      R"({"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"705ab4f5-6393-11e8-b7cc-42010a800002",)"
      R"("kind":{"group":"apps","version":"v1","kind":"Deployment"},"resource":{"group":"apps","version":"v1","resource":"deployments"},)"
      R"("name":"web","namespace":"default","operation":"CREATE","userInfo":{"username":"admin","groups":["system:authenticated"]},)"
      R"("object":)",
      json::Without(stored, "metadata", "managedFields"),
      R"(,"oldObject":null,"dryRun":false}})");
}

// Registers a hook that no real request matches, and returns its URL.
absl::StatusOr<std::string> Register(Lab& lab, const std::string& name) {
  const bool mutating = name == "mutate";
  ABSL_ASSIGN_OR_RETURN(const std::string address,
                        lab.folder().Address("handler"));
  ABSL_RETURN_IF_ERROR(lab.plane().Apply(absl::StrCat(
      "---\n{apiVersion: trimtab.io/v1alpha1, kind: AdmissionHook, metadata: "
      "{name: ",
      name, "}, spec: {type: ", mutating ? "Mutating" : "Validating",
      ", rules: [{apiGroups: [none], resources: [none]}], handler: {address: '",
      address, "'}, serviceAccount: {namespace: operators, name: handler}}}")));
  ABSL_RETURN_IF_ERROR(
      lab.plane()
          .Kubectl({"wait", "--for=condition=Ready", "admissionhook/" + name})
          .status());
  return lab.plane().Kubectl(
      {"get",
       absl::StrCat(mutating ? "mutating" : "validating",
                    "webhookconfiguration/trimtab-", name),
       "--output=jsonpath={.webhooks[0].clientConfig.url}"});
}

absl::Status RunSide(const Settings& settings, Lab& lab,
                     const std::string& work, const std::string& side,
                     const std::string& hook, int requests, EndStates& states,
                     Report& report) {
  const sandbox::Suite& suite = lab.suite();
  std::unique_ptr<Peer> peer;
  std::string url;
  if (side == "peer") {
    ABSL_ASSIGN_OR_RETURN(const std::string address,
                          lab.folder().Address("peer"));
    ABSL_ASSIGN_OR_RETURN(const std::string files,
                          suite.MakeIdentity({"operators", "peer"}));
    ABSL_ASSIGN_OR_RETURN(
        peer, Peer::Start({settings.peers, "webhook", "--listen=" + address,
                           "--tls-dir=" + files}));
    ABSL_RETURN_IF_ERROR(peer->Hear("ready").status());
    url = absl::StrCat("https://", address, "/", hook);
  } else {
    ABSL_RETURN_IF_ERROR(suite.StartReconciler(
        "handler", {"operators", "handler"},
        side == "python"
            ? sandbox::PythonProgram(suite, "benchmarks/handler.py")
            : os::Command{{suite.root() + "/benchmarks/handler"}}));
    ABSL_RETURN_IF_ERROR(suite.Start({"admission"}));
    ABSL_ASSIGN_OR_RETURN(url, Register(lab, hook));
    if (side == "python") requests /= 5;
  }
  const std::vector<os::Process> own =
      peer ? std::vector{peer->process()} : lab.Find({"admission", "handler"});
  ABSL_ASSIGN_OR_RETURN(
      const auto load,
      Peer::Start({settings.peers, "webhook-load", "--url=" + url,
                   "--ca=" + suite.ca_file(),
                   "--body=" + lab.folder().Path("review.json"),
                   absl::StrCat("--requests=", requests), "--workers=16"}));
  ABSL_RETURN_IF_ERROR(load->Hear("ready").status());
  const double before = CpuSeconds(own);
  const absl::Time start = os::Monotonic();
  load->Say("go");
  ABSL_ASSIGN_OR_RETURN(const std::string outcome, load->Hear("done"));
  report.Add(work, side, kRate, requests / (CpuSeconds(own) - before));
  report.Add(work, side, "requests/s",
             requests / absl::ToDoubleSeconds(os::Monotonic() - start));
  return states.Check(side, outcome);
}

}  // namespace

absl::Status Admission(const Settings& settings, Report& report) {
  ABSL_ASSIGN_OR_RETURN(const auto lab, Lab::Start());
  ABSL_RETURN_IF_ERROR(lab->suite().Start({"gateway"}));
  ABSL_RETURN_IF_ERROR(lab->plane().Apply(R"(
{apiVersion: v1, kind: Namespace, metadata: {name: operators}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: handler, namespace: operators}}
)"));
  for (const bool large : {false, true}) {
    if (large ? !settings.large : !settings.small) continue;
    ABSL_ASSIGN_OR_RETURN(const std::string review,
                          MakeReview(*lab, large ? 200'000 : 2000));
    ABSL_RETURN_IF_ERROR(
        os::WriteFile(lab->folder().Path("review.json"), review));
    for (const std::string hook : {"validate", "mutate"}) {
      const std::string work =
          absl::StrCat("admission, ", hook, large ? " 200 KB" : " 2 KB");
      EndStates states;
      ABSL_RETURN_IF_ERROR(InTurn(settings, work, {"trimtab", "peer", "python"},
                                  [&](const std::string& side) {
                                    return RunSide(settings, *lab, work, side,
                                                   hook, large ? 600 : 15'000,
                                                   states, report);
                                  }));
      if (settings.only.empty())
        report.Ratio(work, kRate, "trimtab", "peer", Report::Bound::kAtLeast,
                     large ? 2 : 1);
    }
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench
