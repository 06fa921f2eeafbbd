// Every service at once, under seeded edits, kills and network faults. `./dev
// soak` runs it for longer.
#include <filesystem>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "integration_tests/rig/admission.h"
#include "integration_tests/rig/built_in.h"
#include "integration_tests/rig/claims.h"
#include "integration_tests/rig/federation.h"
#include "integration_tests/rig/registry.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::IsEmpty;
using ::testing::StartsWith;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

constexpr const char* kServices[] = {"certificates", "gateway", "orchestrator",
                                     "admission", "federation"};
constexpr int kSlots = 4;

// One kind of object, and how to see that it has had its effect.
struct Workload {
  std::string kind;
  std::string spec;  // With NAME and VALUE.
  // The value that the effect of that name shows; empty if there is no effect.
  std::function<std::string(const std::string& name)> effect;
};

struct Usage {
  int64_t memory_kib = 0;
  int64_t threads = 0;
  int64_t descriptors = 0;
};

Usage UsageOf(const std::string& service) {
  const os::Process process = TheFolder().Find(service);
  const std::filesystem::directory_iterator open(
      absl::StrCat("/proc/", process.id, "/fd"));
  return {process.Statistic("RssAnon"), process.Statistic("Threads"),
          std::distance(begin(open), end(open))};
}

// The fixtures below need the suite's CA first.
class SuiteCa {
 protected:
  SuiteCa() { StartService({"certificates"}); }
};

class SoakTest : protected SuiteCa, public ClaimsTest {
 protected:
  SoakTest()
      : member_(TheMember(1).admin, name_),
        registry_(*this, name_),
        kong_(Serve("kong") + "/" + name_),
        handler_("stamp",
                 [](const review::ReviewRequest& request) {
                   json::Value object = json::Parse(request.object()).value();
                   json::Ensure(object, {"metadata", "labels", "stamped"}) =
                       "yes";
                   return Allow(object);
                 }),
        to_api_(TheSuite().plane().address()),
        to_gateway_(AddressOf("gateway")),
        random_(Seed()) {}

  void SetUp() override {
    for (const char* service : kServices) Restart(service);
    Operate();
    Offer();
    member_.Apply(
        "{kind: RoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, "
        "name: cluster-admin}, "
        "subjects: [{kind: User, name: 'trimtab:hub:$N:operator'}]}");
    Apply(absl::StrCat(R"(
{kind: CertificateAuthority, metadata: {name: $N}, spec: {namespaceSelector: {}}}
---
{kind: Namespace, metadata: {name: handlers}}
---
{kind: ServiceAccount, metadata: {name: stamp, namespace: handlers}}
---
kind: AdmissionHook
metadata: {name: stamp}
spec:
  type: Mutating
  rules: [{apiGroups: [test.trimtab.io], resources: [gadgets]}]
  handler: {address: ')",
                       AddressOf("stamp"), R"('}
  serviceAccount: {namespace: handlers, name: stamp}
---
{kind: Secret, metadata: {name: kong}, stringData: {token: open-sesame}}
---
kind: ExternalAPI
metadata: {name: $N}
spec:
  url: ')",
                       kong_, R"('
  identity: soak
  namespaceSelector: {}
  serviceAccount: {namespace: $N, name: operator}
  credentials: {secretName: kong}
  types:
    - {name: Plane, id: Server, collection: /v2/control-planes, path: '/v2/control-planes/${id}', update: PATCH,
       tag: {field: /mark}, find: {path: /v2/control-planes, items: /data, next: /next}}
)"));
    ASSERT_EVENTUALLY(Ready("AdmissionHook/stamp"), StartsWith("True"));
  }

  std::vector<Workload> Workloads() const {
    return {
        {"Widget", "{children: [" + Map("NAME", "{k: VALUE}") + "]}",
         [this](const std::string& name) {
           return Field("ConfigMap/" + name, "/data/k");
         }},
        {"Gadget", "{k: VALUE}",
         [this](const std::string& name) {
           return Field("Gadget/" + name, "/metadata/labels/stamped").empty()
                      ? ""
                      : Field("Gadget/" + name, "/spec/k");
         }},
        {"Certificate",
         "{authority: $N, secretName: NAME, dnsNames: [VALUE.$N.svc]}",
         [this](const std::string& name) -> std::string {
           std::string pem;
           absl::Base64Unescape(Field("Secret/" + name, "/data/tls.crt"), &pem);
           const auto leaf = pki::Certificate::Parse(pem);
           const std::string first =
               leaf.ok() ? *leaf->profile().dns_names.begin() : "";
           return first.substr(0, first.find('.'));
         }},
        {"Propagation",
         "{serviceAccountName: operator, placement: {clusters: [{name: "
         "member-1}]}, "
         "resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "
         "NAME}, data: {k: VALUE}}]}",
         [this](const std::string& name) {
           return member_.Field("ConfigMap/" + name, "/data/k");
         }},
        {"Db", "{report: {k: VALUE}, maps: {a: {k: NAME}}}",
         [this](const std::string& name) -> std::string {
           const size_t composites =
               List("XDb", "crossplane.io/claim-name=" + name).size();
           return composites == 1   ? Field("Db/" + name, "/status/k") +
                                          (Exists("Db/" + name) ? "" : "leaked")
                  : composites == 0 ? ""
                                    : "duplicated";
         }},
        {"Rollout",
         "{serviceAccountName: operator, revisionHistoryLimit: 1, service: "
         "{ports: [{port: 80}]}, "
         "strategy: {type: BlueGreen, promotion: Automatic, "
         "scaleDownDelaySeconds: 0}, template: {spec: {containers: [{name: c, "
         "image: VALUE}]}}}",
         [this](const std::string& name) -> std::string {
           const auto all = List("Deployment", "trimtab.io/rollout=" + name);
           if (all.size() != 1) return all.empty() ? "" : "several";
           return std::string(json::StringAt(
               json::ArrayAt(all[0],
                             {"spec", "template", "spec", "containers"})[0],
               {"image"}));
         }},
        {"ImageStream",
         "{tags: [{name: a, from: {name: '$N.test/app:VALUE'}}]}",
         [this](const std::string& name) -> std::string {
           const auto found = tags_.find(
               Field("ImageStream/" + name, "/status/tags/0/items/0/image"));
           return found == tags_.end() ? "" : found->second;
         }},
        {"ExternalEntity",
         "{api: $N, type: Plane, fields: {name: NAME, k: VALUE}}",
         [this](const std::string& name) {
           std::string values;
           const json::Value server =
               json::Parse(Http("GET", kong_ + "/control").body).value();
           for (const auto& [path, thing] :
                json::ObjectAt(server, {"things"})) {
             if (json::StringAt(thing, {"name"}) == name)
               absl::StrAppend(&values, json::StringAt(thing, {"k"}));
           }
           return values;
         }},
    };
  }

  void Restart(const std::string& service) const {
    // Its Lease is left to lapse, as after a real crash.
    Kill(service);
    std::vector<std::string> flags;
    if (service == "federation") flags.emplace_back("--probe-period=500ms");
    StartService({.service = service,
                  .flags = flags,
                  .api_server = to_api_.address(),
                  .gateway = to_gateway_.address()});
  }

  // A write that is refused, as by a hook that is down, leaves the model as it
  // is.
  void Edit() {
    const Workload& workload = workloads_[random_() % workloads_.size()];
    const std::string name =
        absl::StrCat(absl::AsciiStrToLower(workload.kind), random_() % kSlots);
    const std::string reference = workload.kind + "/" + name;
    const std::string value =
        random_() % 4 == 0 ? "" : absl::StrCat("v", ++edits_);
    if (value.empty()) {
      if (Send(Admin(), WriteOf(api::Write::VERB_DELETE, reference)).ok())
        wanted_[name] = "";
      return;
    }
    // An edit of what is being deleted would be lost with it.
    if (wanted_[name].empty() && Exists(reference)) return;
    if (workload.kind == "ImageStream")
      tags_[registry_.PutImage(value, value)] = value;
    const std::string spec =
        absl::StrReplaceAll(workload.spec, {{"NAME", name}, {"VALUE", value}});
    if (TryApply(Yaml(absl::StrCat("{kind: ", workload.kind,
                                   ", metadata: {name: ", name,
                                   ", labels: {test: $N}}, spec: ", spec, "}")))
            .ok())
      wanted_[name] = value;
  }

  void Round(bool kills) {
    Proxy* const proxies[] = {&to_api_, &to_gateway_, &TheMember(1).proxy};
    Proxy& proxy = *proxies[random_() % std::size(proxies)];
    const unsigned fault = random_() % (kills ? 5 : 3);
    for (int i = 0; i < 8; ++i) Edit();
    if (fault == 0) proxy.Cut();
    proxy.SetDown(fault == 1);
    proxy.SetDelay(absl::Milliseconds(fault == 2 ? 100 : 0));
    const std::string victim = kServices[random_() % std::size(kServices)];
    if (fault >= 3) Kill(victim);
    for (int i = 0; i < 8; ++i) Edit();
    PlayKubernetes(*this);
    proxy.SetDown(false);
    proxy.SetDelay(absl::ZeroDuration());
    if (fault >= 3) Restart(victim);
  }

  std::vector<std::string> Differences() const {
    PlayKubernetes(*this);
    std::vector<std::string> lines;
    for (const Workload& workload : workloads_) {
      for (int slot = 0; slot < kSlots; ++slot) {
        const std::string name =
            absl::StrCat(absl::AsciiStrToLower(workload.kind), slot);
        const std::string reference = workload.kind + "/" + name;
        const std::string wanted =
            wanted_.contains(name) ? wanted_.at(name) : "";
        const std::string seen = workload.effect(name);
        const std::string ready = Exists(reference) ? Ready(reference) : "gone";
        if (seen != wanted || (wanted.empty() ? ready != "gone"
                                              : workload.kind != "Gadget" &&
                                                    !ready.starts_with("True")))
          lines.push_back(absl::StrCat(reference, " shows \"", seen,
                                       "\", not \"", wanted, "\"; ", ready));
      }
    }
    return lines;
  }

  void Play(int rounds, bool kills) {
    for (int round = 1; round <= rounds; ++round) {
      Round(kills);
      if (round % 4 == 0 || round == rounds)
        ASSERT_EVENTUALLY(Differences(), IsEmpty()) << "round " << round;
    }
  }

  void AwaitAllAtRest() const {
    for (const std::string& each :
         {name_, Controller("claim"), Controller("composite"),
          std::string("rollouts"), std::string("image-streams"),
          std::string("external-entities")})
      ASSERT_NO_FATAL_FAILURE(AwaitRest(each));
    AwaitFederationAtRest();
    AwaitCertificatesAtRest();
    ASSERT_EVENTUALLY(
        Metric("admission", "trimtab_leader") -
            Metric("admission", "trimtab_controller_busy_parents"),
        1);
  }

  const Corner member_;
  const Registry registry_;
  const std::string kong_;
  const ScriptedHandler handler_;
  const std::vector<Workload> workloads_ = Workloads();
  Proxy to_api_;
  Proxy to_gateway_;
  std::mt19937 random_;
  int edits_ = 0;
  std::map<std::string, std::string>
      wanted_;                               // By name; empty if it is deleted.
  std::map<std::string, std::string> tags_;  // By digest.
};

TEST_F(SoakTest, ItConvergesFallsSilentAndDoesNotGrow) {
  int rounds = 0;
  if (!absl::SimpleAtoi(os::Environment("TRIMTAB_SOAK_ROUNDS"), &rounds))
    rounds = 8;
  ASSERT_NO_FATAL_FAILURE(Play(rounds, true));

  // A kill would hide a leak, so there is none from here on. The first half
  // fills pools and caches.
  ASSERT_NO_FATAL_FAILURE(Play(rounds, false));
  std::map<std::string, Usage> before;
  for (const char* service : kServices) before[service] = UsageOf(service);
  ASSERT_NO_FATAL_FAILURE(Play(rounds, false));
  for (const auto& [service, then] : before) {
    const Usage now = UsageOf(service);
    std::cout << absl::StrFormat(
        "%-13s %6d to %6d KiB, %3d to %3d threads, %3d to %3d descriptors\n",
        service, then.memory_kib, now.memory_kib, then.threads, now.threads,
        then.descriptors, now.descriptors);
    // A short run ends before the pools are full.
    if (rounds < 60) continue;
    // Workers and watches come and go with the work.
    EXPECT_LE(now.threads, then.threads + 24) << service;
    EXPECT_LE(now.descriptors, then.descriptors + 24) << service;
#if !__has_feature(address_sanitizer)
    EXPECT_LE(now.memory_kib, then.memory_kib + (8 << 10)) << service;
#endif
  }

  for (int twice = 0; twice < 2; ++twice)
    ASSERT_NO_FATAL_FAILURE(AwaitAllAtRest());
  const Audit hub;
  const Audit member(*TheMember(1).plane);
  for (const char* service : kServices) Restart(service);
  ASSERT_NO_FATAL_FAILURE(AwaitAllAtRest());
  EXPECT_THAT(hub.Writes(), IsEmpty());
  EXPECT_THAT(member.Writes(), IsEmpty());
  std::cout << edits_ << " edits in " << 3 * rounds << " rounds, with the seed "
            << Seed() << "\n";
}

}  // namespace
}  // namespace trimtab::rig
