#include "integration_tests/rig/federation.h"

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "libs/sandbox/members.h"

namespace trimtab::rig {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr int kMembers = 3;

class MemberEnvironment : public ::testing::Environment {
 public:
  void TearDown() override { members.clear(); }

  std::deque<Member> members;
};

auto* const environment = static_cast<MemberEnvironment*>(
    ::testing::AddGlobalTestEnvironment(new MemberEnvironment));

}  // namespace

Member::Member(std::string member_name)
    : name(std::move(member_name)),
      plane(sandbox::StartMember(TheSuite().plane(), name).value()),
      admin(plane->client(), {}),
      proxy(plane->address()) {}

void Member::Join(std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {"cluster", "join", name, "--no-wait",
                               "--member-server=https://" + proxy.address()});
  ASSERT_THAT(TrimtabAsAdmin(flags), HasSubstr("Joined " + name));
  // Its certificate does not have the proxy's address.
  ASSERT_OK(TheSuite().plane().Kubectl(
      {"patch", "membercluster", name, "--type=merge", "--patch",
       R"({"spec":{"tlsServerName":"kubernetes.default.svc"}})"}));
  ASSERT_OK(
      TheSuite().plane().Kubectl({"wait", "--for=condition=Ready",
                                  "membercluster/" + name, "--timeout=60s"}));
}

Member& TheMember(int number) {
  if (environment->members.empty()) {
    StartService({"gateway"});
    RestartFederation();
    for (int i = 1; i <= kMembers; ++i) {
      const Member& member =
          environment->members.emplace_back(sandbox::MemberName(i));
      if (i < kMembers)
        CHECK_OK(member.plane->Apply(
            os::ReadFile(TheSuite().root() +
                         "/integration_tests/rig/kinds.yaml")
                .value()));
      member.Join();
    }
  }
  return environment->members.at(number - 1);
}

void RestartFederation(std::vector<std::string> flags,
                       const std::string& gateway) {
  Kill("federation");
  TheSuite()
      .plane()
      .client()
      .Send({.method = "DELETE",
             .path = "/apis/coordination.k8s.io/v1/namespaces/trimtab-system/"
                     "leases/trimtab-federation"})
      .IgnoreError();
  flags.insert(flags.end(), {"--probe-period=500ms", "--lease-duration=15s"});
  StartService(
      {.service = "federation", .flags = std::move(flags), .gateway = gateway});
}

void AwaitFederationAtRest() {
  const auto metric = [](const char* name) {
    double sum = 0;
    for (const char* controller :
         {"suite.propagations", "suite.cluster-propagations"})
      sum += Metric("federation",
                    absl::StrCat("trimtab_controller_", name, "{controller=\"",
                                 controller, "\""));
    return sum;
  };
  ASSERT_EVENTUALLY(Metric("federation", "trimtab_leader") * metric("healthy"),
                    2);
  const auto quiet = [&] {
    const double passes = metric("passes_total");
    return passes >= metric("parents") &&
           Metric("federation",
                  "trimtab_federation_member_watches{state=\"starting\"") ==
               0 &&
           Metric("federation", "trimtab_federation_errands") == 0 &&
           metric("busy_parents") == 0 && metric("passes_total") == passes;
  };
  ASSERT_EVENTUALLY(quiet() && quiet(), true);
}

FederationAudit::FederationAudit() {
  audits_.emplace_back();
  for (int i = 1; i <= kMembers; ++i) audits_.emplace_back(*TheMember(i).plane);
}

std::vector<std::string> FederationAudit::Writes() const {
  std::vector<std::string> writes;
  for (int i = 0; i <= kMembers; ++i) {
    for (const std::string& write : audits_[i].Writes()) {
      const std::vector<std::string> words = absl::StrSplit(write, ' ');
      if (i > 0 || absl::StrContains(words[1], "propagat"))
        writes.push_back(absl::StrCat(i == 0 ? "hub" : sandbox::MemberName(i),
                                      ": ", words[0], " ", words[1], " ",
                                      words[3]));
    }
  }
  return writes;
}

FederationTest::FederationTest() {
  Apply("{kind: ServiceAccount, metadata: {name: deployer}}");
  for (int i = 1; i <= kMembers; ++i) {
    corners_.emplace_back(TheMember(i).admin, name_).Apply(R"(
kind: RoleBinding
metadata: {name: deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: User, name: "trimtab:hub:$N:deployer"}])");
  }
}

void FederationTest::TearDown() {
  WorldTest::TearDown();
  for (int i = 1; i <= kMembers; ++i) Mend(i);
  for (const std::string kind : {"Propagation", "ClusterPropagation"}) {
    for (const std::string& name : Names(kind))
      Send(Admin(),
           WriteOf(api::Write::VERB_DELETE, absl::StrCat(kind, "/", name)))
          .IgnoreError();
    ASSERT_EVENTUALLY(Names(kind), IsEmpty());
  }
}

json::Value FederationTest::MakePropagation(const std::string& name,
                                            const std::string& spec) const {
  json::Value object =
      Yaml(absl::StrCat("{kind: Propagation, metadata: {name: ", name,
                        "}, spec: {serviceAccountName: deployer, resources: [",
                        Map(name, "{a: b}"), "], ", Placed({1, 2}), "}}"));
  const json::Value chosen = Yaml(spec);
  for (const auto& [field, value] : chosen.as_object())
    json::Ensure(object, {"spec", field}) = value;
  return object;
}

void FederationTest::Propagate(const std::string& name,
                               const std::string& spec) const {
  ASSERT_OK(TryApply(MakePropagation(name, spec)));
}

void FederationTest::PropagateReady(const std::string& name,
                                    const std::string& spec) const {
  Propagate(name, spec);
  ASSERT_EVENTUALLY(Ready("Propagation/" + name), StartsWith("True"));
}

std::string FederationTest::StandingOf(const std::string& name,
                                       int member) const {
  const json::Value object = Get("Propagation/" + name);
  for (const json::Value& entry :
       json::ArrayAt(object, {"status", "members"})) {
    if (json::StringAt(entry, {"name"}) != sandbox::MemberName(member))
      continue;
    const std::string_view reason = json::StringAt(entry, {"reason"});
    return absl::StrCat(json::StringAt(entry, {"ready"}), " ",
                        json::IntAt(entry, {"appliedRevision"}), "/",
                        json::IntAt(entry, {"readyRevision"}),
                        reason.empty() ? "" : " ", reason);
  }
  return "";
}

void FederationTest::Cut(int member) const {
  TheMember(member).proxy.SetDown(true);
  ASSERT_EVENTUALLY(Ready("MemberCluster/" + TheMember(member).name),
                    StartsWith("False Unreachable"));
}

void FederationTest::Mend(int member) const {
  TheMember(member).proxy.SetDown(false);
  TheMember(member).proxy.SetStalled(false);
  ASSERT_EVENTUALLY(Ready("MemberCluster/" + TheMember(member).name),
                    StartsWith("True"));
}

std::string FederationTest::Placed(const std::vector<int>& members) {
  return absl::StrCat("placement: {clusters: [",
                      absl::StrJoin(members, ", ",
                                    [](std::string* out, int number) {
                                      absl::StrAppend(out, "{name: member-",
                                                      number, "}");
                                    }),
                      "]}");
}

std::string FederationTest::Map(const std::string& name,
                                const std::string& data) {
  return absl::StrCat("{apiVersion: v1, kind: ConfigMap, metadata: {name: ",
                      name, "}, data: ", data, "}");
}

std::string FederationTest::Deployment(const std::string& name,
                                       const std::string& image) {
  return absl::StrCat(
      "{apiVersion: apps/v1, kind: Deployment, metadata: {name: ", name,
      "}, spec: {replicas: 2, selector: {matchLabels: {app: a}}, template: "
      "{metadata: {labels: "
      "{app: a}}, spec: {containers: [{name: a, image: ",
      image, "}]}}}}");
}

void FederationTest::RollOut(int member, const std::string& deployment) const {
  const std::string reference = "Deployment/" + deployment;
  const std::string count = On(member).Field(reference, "/spec/replicas");
  On(member).Patch(
      reference,
      absl::StrCat("{status: {observedGeneration: ",
                   On(member).Field(reference, "/metadata/generation"),
                   ", replicas: ", count, ", updatedReplicas: ", count,
                   ", readyReplicas: ", count, ", availableReplicas: ", count,
                   "}}"),
      "status");
}

}  // namespace trimtab::rig
