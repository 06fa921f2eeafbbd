// Certificates are issued and then moved to a new CA; signing requests are
// signed.
#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "benchmarks/benchmarks.h"
#include "benchmarks/lab.h"
#include "libs/os/wait.h"
#include "libs/serving/registrar.h"

namespace trimtab::bench {
namespace {

using Bound = Report::Bound;

constexpr char kRate[] = "issue, certificates/s";
constexpr char kWrites[] = "issue, writes/certificate";
constexpr char kCalls[] = "calls per core-second";

api::Kind Certificate() {
  return cluster::MakeKind("trimtab.io/v1alpha1", "Certificate");
}

absl::StatusOr<std::unique_ptr<Lab>> StartLab() {
  ABSL_ASSIGN_OR_RETURN(auto lab, Lab::Start(sandbox::Suite::Tls::kEnrolled));
  ABSL_RETURN_IF_ERROR(lab->suite().Start({"certificates"}));
  ABSL_RETURN_IF_ERROR(lab->suite().Start({"gateway"}));
  ABSL_RETURN_IF_ERROR(lab->plane().Apply(R"(
{apiVersion: v1, kind: Namespace, metadata: {name: bench}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: bench}}
---
apiVersion: trimtab.io/v1alpha1
kind: CertificateAuthority
metadata: {name: bench}
spec: {rotation: {overlap: 0s, settle: 0s, reissuesPerSecond: 10000}}
)"));
  ABSL_RETURN_IF_ERROR(lab->plane()
                           .Kubectl({"create", "clusterrolebinding", "bench",
                                     "--clusterrole=cluster-admin",
                                     "--serviceaccount=bench:default"})
                           .status());
  ABSL_RETURN_IF_ERROR(
      lab->plane()
          .Kubectl({"wait", "--for=condition=Ready", "tca/bench"})
          .status());
  return lab;
}

absl::Status Issue(Lab& lab, const std::string& ns, int count) {
  return lab.Drive(Certificate(), ns, count, 1, [&](int i) {
    const std::string name = absl::StrCat("leaf-", i);
    return MakeWrite(
        api::Write::VERB_CREATE, Certificate(), ns, name,
        absl::StrCat(
            R"({"apiVersion":"trimtab.io/v1alpha1","kind":"Certificate","metadata":{"name":")",
            name, R"("},"spec":{"authority":"bench","secretName":")", name,
            R"(","dnsNames":[")", name, ".", ns, ".svc\"]}}"));
  });
}

// The names of every leaf, each of which must be valid under its own ca.crt.
absl::StatusOr<std::string> EndState(Lab& lab) {
  std::string state;
  api::ListRequest request;
  *request.mutable_query()->mutable_kind() = cluster::MakeKind("v1", "Secret");
  request.mutable_query()->set_namespace_("bench");
  ABSL_RETURN_IF_ERROR(cluster::ListAll(
      lab.admin(), request, {}, [&](const std::string& text) -> absl::Status {
        ABSL_ASSIGN_OR_RETURN(const json::Value secret, json::Parse(text));
        std::map<std::string, std::string> data;
        for (const auto& [key, value] : json::ObjectAt(secret, {"data"}))
          absl::Base64Unescape(json::StringAt(value, {}), &data[key]);
        ABSL_ASSIGN_OR_RETURN(
            const pki::Holder leaf,
            pki::Holder::Parse({data["tls.crt"], data["tls.key"]}));
        ABSL_ASSIGN_OR_RETURN(const auto trust,
                              pki::Certificate::ParseAll(data["ca.crt"]));
        absl::StrAppend(
            &state, absl::StrJoin(leaf.certificate.profile().dns_names, ","),
            " ", trust.size(), "\n");
        return pki::Verify({&leaf.certificate, 1}, trust, absl::Now());
      }));
  return state;
}

absl::Status Rotate(Lab& lab) {
  ABSL_RETURN_IF_ERROR(
      lab.plane()
          .Kubectl({"annotate", "tca/bench", "trimtab.io/force-rotate=1"})
          .status());
  for (const char* goal : {"--for=jsonpath={.status.epoch}=4",
                           "--for=jsonpath={.status.phase}=Stable"}) {
    ABSL_RETURN_IF_ERROR(os::Eventually(absl::Minutes(10), [&] {
      return lab.plane()
          .Kubectl({"wait", goal, "tca/bench", "--timeout=100s"})
          .status();
    }));
  }
  return absl::OkStatus();
}

absl::Status RunSide(const Settings& settings, const std::string& work,
                     const std::string& side, int count, EndStates& states,
                     Report& report) {
  ABSL_ASSIGN_OR_RETURN(const auto lab, StartLab());
  std::vector<os::Process> own = lab->Find({"certificates", "gateway"});
  std::unique_ptr<Peer> floor;
  if (side == "floor") {
    for (const char* service : {"gateway", "certificates"})
      lab->folder().Stop(service);
    ABSL_ASSIGN_OR_RETURN(const std::string kubeconfig,
                          lab->KubeconfigOf({"bench", "default"}));
    ABSL_ASSIGN_OR_RETURN(
        floor, Peer::Start({settings.peers, "certificates-floor",
                            "--kubeconfig=" + kubeconfig, "--workers=16"}));
    ABSL_RETURN_IF_ERROR(floor->Hear("ready").status());
    own = {floor->process()};
  }
  // The first use of each kind makes the API server build its schema.
  ABSL_RETURN_IF_ERROR(Issue(*lab, "default", 16));
  for (const std::string phase : {"issue", "rotate"}) {
    const bool issue = phase == "issue";
    if (!issue && floor) break;
    AwaitQuiet(own);
    // A rotation takes the warm-up's certificates along.
    const int moved = issue ? count : count + 16;
    const std::vector<std::string> resources = {"certificates", "secrets",
                                                "events"};
    ABSL_ASSIGN_OR_RETURN(const double writes_before, lab->Writes(resources));
    const double server_before = CpuSeconds(lab->Kubernetes());
    const double own_before = CpuSeconds(own);
    const absl::Time start = os::Monotonic();
    ABSL_RETURN_IF_ERROR(issue ? Issue(*lab, "bench", count) : Rotate(*lab));
    report.Add(work, side, phase + ", certificates/s",
               moved / absl::ToDoubleSeconds(os::Monotonic() - start));
    AwaitQuiet(own);
    report.Add(work, side, phase + ", own CPU ms/certificate",
               (CpuSeconds(own) - own_before) * 1000 / moved);
    report.Add(work, side, phase + ", API server CPU ms/certificate",
               (CpuSeconds(lab->Kubernetes()) - server_before) * 1000 / moved);
    ABSL_ASSIGN_OR_RETURN(const double writes, lab->Writes(resources));
    report.Add(work, side, phase + ", writes/certificate",
               (writes - writes_before) / moved - (issue ? 1 : 0));
    ABSL_ASSIGN_OR_RETURN(const std::string state, EndState(*lab));
    ABSL_RETURN_IF_ERROR(states.Check(side, state));
  }
  return absl::OkStatus();
}

// Calls a second, for each second of the signer's CPU.
absl::StatusOr<double> Sign(Lab& lab, const std::string& address,
                            const os::Process& signer) {
  constexpr int kThreads = 16;
  constexpr int kCallsEach = 1000;
  ABSL_ASSIGN_OR_RETURN(std::string token,
                        lab.plane().Token({"bench", "default"}, "trimtab"));
  const auto registrar = serving::RemoteRegistrar(
      {address, sandbox::IdOf("certificates"), sandbox::kSuiteNamespace,
       [&] { return token; }},
      lab.plane().client());
  const auto call = [&](int count) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const pki::Key key, pki::Key::Generate());
    serving::certs::IssueRequest request;
    request.set_authority("bench");
    ABSL_ASSIGN_OR_RETURN(*request.mutable_csr(), pki::MakeRequest(key));
    serving::certs::IssueResponse reply;
    for (int i = 0; i < count; ++i) {
      ABSL_ASSIGN_OR_RETURN(reply, registrar->Issue(request, {}));
    }
    ABSL_ASSIGN_OR_RETURN(const pki::Holder leaf,
                          pki::Holder::Parse({reply.chain(), key.Pem()}));
    ABSL_ASSIGN_OR_RETURN(const auto trust, pki::Certificate::ParseAll(
                                                reply.bundle().certificates()));
    return pki::Verify({&leaf.certificate, 1}, trust, absl::Now());
  };
  ABSL_RETURN_IF_ERROR(call(100));
  const double before = CpuSeconds({signer});
  std::vector<absl::Status> results(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (absl::Status& result : results)
      threads.emplace_back([&] { result = call(kCallsEach); });
  }
  for (const absl::Status& result : results) ABSL_RETURN_IF_ERROR(result);
  return kThreads * kCallsEach / (CpuSeconds({signer}) - before);
}

absl::Status IssueCall(const Settings& settings, Report& report) {
  const std::string work = "certificates, the Issue call";
  ABSL_ASSIGN_OR_RETURN(const auto lab, StartLab());
  ABSL_ASSIGN_OR_RETURN(const std::string ours,
                        lab->folder().Address("certificates"));
  ABSL_ASSIGN_OR_RETURN(const std::string theirs,
                        lab->folder().Address("signer"));
  ABSL_ASSIGN_OR_RETURN(const std::string files,
                        lab->suite().MakeIdentity({sandbox::kSuiteNamespace,
                                                   "trimtab-certificates"}));
  ABSL_ASSIGN_OR_RETURN(
      const auto peer,
      Peer::Start({settings.peers + "-signer", "signer", "--listen=" + theirs,
                   "--tls-dir=" + files}));
  ABSL_RETURN_IF_ERROR(peer->Hear("ready").status());
  ABSL_RETURN_IF_ERROR(
      InTurn(settings, work, {"trimtab", "peer"},
             [&](const std::string& side) -> absl::Status {
               ABSL_ASSIGN_OR_RETURN(
                   const double rate,
                   side == "peer"
                       ? Sign(*lab, theirs, peer->process())
                       : Sign(*lab, ours, lab->folder().Find("certificates")));
               report.Add(work, side, kCalls, rate);
               return absl::OkStatus();
             }));
  if (settings.only.empty())
    report.Ratio(work, kCalls, "trimtab", "peer", Bound::kAtLeast, 1);
  return absl::OkStatus();
}

}  // namespace

absl::Status Certificates(const Settings& settings, Report& report) {
  for (const int count : settings.Sizes(200)) {
    const std::string work =
        absl::StrCat("certificates, ", count, " Certificates");
    EndStates states;
    ABSL_RETURN_IF_ERROR(InTurn(
        settings, work, {"trimtab", "floor"}, [&](const std::string& side) {
          return RunSide(settings, work, side, count, states, report);
        }));
    if (!settings.only.empty()) continue;
    report.Target(work, kWrites, report.Median(work, "trimtab", kWrites),
                  Bound::kAtMost, 2);
    report.Ratio(work, kRate, "trimtab", "floor", Bound::kAtLeast, 0.8);
  }
  return IssueCall(settings, report);
}

}  // namespace trimtab::bench
