// Joining and leaving, and members through the gateway.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/federation.h"
#include "integration_tests/rig/history.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using Code = absl::StatusCode;

class MembersTest : public FederationTest {
 protected:
  api::GetRequest GetOn(const std::string& member,
                        const std::string& name) const {
    api::GetRequest request;
    request.set_cluster(member);
    *request.mutable_kind() = KindNamed("ConfigMap");
    request.set_namespace_(name_);
    request.set_name(name);
    return request;
  }

  api::WriteRequest WriteOn(const std::string& member,
                            const api::Write& write) const {
    api::WriteRequest request;
    request.set_cluster(member);
    *request.add_writes() = write;
    return request;
  }

  // A second MemberCluster for the first member, as the test's name.
  absl::Status Alias(const std::string& spec) const {
    json::Value object = Yaml("{kind: MemberCluster, metadata: {name: $N}}");
    json::Ensure(object, {"spec"}) =
        json::At(Get("MemberCluster/member-1"), {"spec"});
    json::MergePatch(json::Ensure(object, {"spec"}), Yaml(spec));
    return TryApply(object);
  }
};

TEST_F(MembersTest, TheGatewayServesAMemberWithTheRightsThatItGivesTheCaller) {
  const auto client = Gateway(TokenOf({name_, "deployer"}));
  api::WatchRequest watch;
  watch.set_cluster("member-2");
  *watch.mutable_query() = QueryOf("ConfigMap");
  const History history(Gateway(TokenOf({name_, "deployer"})), watch);
  ASSERT_EVENTUALLY(history.log(), Contains("SYNCED"));
  ASSERT_OK(cluster::WriteOne(
      *client,
      WriteOn("member-2", WriteOf(api::Write::VERB_APPLY, "ConfigMap/m")), {}));
  ASSERT_EVENTUALLY(history.log(),
                    ElementsAre("START_OVER_NEW", "SYNCED", "ADDED m"));
  EXPECT_THAT(client->Get(GetOn("member-1", "m"), {}),
              Fails(Code::kNotFound, ""));
  EXPECT_THAT(client->Get(GetOn("", "m"), {}),
              Fails(Code::kPermissionDenied, ""));
  EXPECT_THAT(client->Get(GetOn("nowhere", "m"), {}),
              Fails(Code::kUnavailable, "there is no MemberCluster nowhere"));
  EXPECT_THAT(client->Get(GetOn("../x", "m"), {}),
              Fails(Code::kInvalidArgument, "not the name"));

  // All rights on the hub give none on a member, not even from its cache.
  const auto stranger = Gateway(TokenOf(Grant(
      "stranger", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]")));
  api::GetRequest cached = GetOn("member-2", "m");
  cached.set_allow_cached(true);
  ASSERT_OK(client->Get(cached, {}));
  EXPECT_THAT(
      stranger->Get(cached, {}),
      Fails(Code::kPermissionDenied, "trimtab:hub:" + name_ + ":stranger"));
  for (const std::string method : {"Probe", "Survey"}) {
    EXPECT_THAT(Rpc("gateway", "trimtab.gateway.v1.Gateway/" + method,
                    TokenOf({name_, "stranger"}), Yaml("{cluster: member-2}")),
                Fails(Code::kPermissionDenied, "memberclusters"));
  }

  Cut(2);
  ASSERT_EVENTUALLY(history.state(), StartsWith("STATE_UNREACHABLE"));
  On(2).Apply(Map("missed", "{}"));
  Mend(2);
  ASSERT_EVENTUALLY(history.log(), Contains("ADDED missed"));

  // New credentials take over under the open stream.
  On(2).Delete("Secret/trimtab-member/trimtab-hub");
  On(2).Delete("ServiceAccount/trimtab-member/trimtab-hub");
  TheMember(2).Join();
  On(2).Apply(Map("later", "{}"));
  ASSERT_EVENTUALLY(history.log(), Contains("ADDED later"));
  On(2).Delete("RoleBinding/deployer");
  ASSERT_EVENTUALLY(history.state(), StartsWith("STATE_FORBIDDEN"));
}

TEST_F(MembersTest, ADeletedAccountCanOnlyDeleteAndOnlyOnAMember) {
  On(1).Apply(Map("m", "{}"));
  Delete("ServiceAccount/deployer");
  const auto as_deployer = [&](const char* verbs, const char* member,
                               api::Write::Verb verb) {
    const auto agent = Grant(
        absl::StrCat("agent", std::strlen(verbs)),
        absl::StrCat(
            "[{apiGroups: [trimtab.io], resources: [serviceaccounts], verbs: [",
            verbs, "]}]"));
    api::WriteRequest request = WriteOn(member, WriteOf(verb, "ConfigMap/m"));
    request.mutable_writes(0)->mutable_preconditions()->set_uid(
        On(1).Uid("ConfigMap/m"));
    request.mutable_act_as()->set_namespace_(name_);
    request.mutable_act_as()->set_name("deployer");
    return cluster::WriteOne(*Gateway(TokenOf(agent)), request, {}).status();
  };
  const auto refused = Fails(Code::kPermissionDenied, "does not exist");
  ASSERT_EVENTUALLY(as_deployer("act-as", "member-1", api::Write::VERB_DELETE),
                    refused);
  ASSERT_EVENTUALLY(
      as_deployer("act-as, act-as-deleted", "member-1", api::Write::VERB_APPLY),
      refused);
  EXPECT_THAT(
      as_deployer("act-as, act-as-deleted", "", api::Write::VERB_DELETE),
      refused);
  ASSERT_OK(as_deployer("act-as, act-as-deleted", "member-1",
                        api::Write::VERB_DELETE));
  EXPECT_FALSE(On(1).Exists("ConfigMap/m"));
}

TEST_F(MembersTest, CredentialsCannotNameAProgramAFileOrAnotherSecret) {
  const std::string witness = TheFolder().Path("witness");
  const std::string kubeconfig = absl::StrCat(
      "{users: [{name: u, user: {tokenFile: ", TheFolder().Path("kubeconfig"),
      ", exec: {command: touch, args: [", witness, "]}}}]}");
  Apply(absl::StrCat(
      "{kind: Secret, metadata: {name: $N, namespace: trimtab-system}, type: "
      "trimtab.io/member-credentials, stringData: {kubeconfig: '",
      kubeconfig, "'}}"));
  ASSERT_OK(Alias("{secretRef: {name: $N}}"));
  ASSERT_EVENTUALLY(Ready("MemberCluster/$N"),
                    AllOf(StartsWith("False Misconfigured"),
                          HasSubstr("a kubeconfig is never read")));
  EXPECT_FALSE(std::filesystem::exists(witness));
  Apply(
      "{kind: Secret, metadata: {name: $N-other, namespace: trimtab-system}, "
      "stringData: {token: private}}");
  ASSERT_OK(Alias("{secretRef: {name: $N-other}}"));
  ASSERT_EVENTUALLY(Ready("MemberCluster/$N"), HasSubstr("needs the type"));
  for (const char* spec :
       {"{server: 'file:///etc/hostname'}", "{server: 'http://127.0.0.1'}",
        "{proxyURL: 'socks5://localhost/run/a.sock'}"}) {
    EXPECT_THAT(Alias(spec), Fails(Code::kInvalidArgument, "should match"));
  }

  ASSERT_OK(Alias("{}"));
  ASSERT_EVENTUALLY(
      Ready("MemberCluster/$N"),
      StartsWith(
          "False Duplicate: This cluster is already joined as member-1"));
  EXPECT_THAT(
      TrimtabAsAdmin({"cluster", "leave", name_, "--member-context=member-1"}),
      HasSubstr("has left"));
  EXPECT_TRUE(On(1).Exists("ServiceAccount/trimtab-member/trimtab-hub"));
}

TEST_F(MembersTest, JoinRefusesAMixUpAndLeaveDeletesNoCopy) {
  EXPECT_THAT(TrimtabAsAdmin({"cluster", "join", "typo"}),
              AllOf(StartsWith("exit 1"), HasSubstr("--member-context")));
  EXPECT_THAT(
      TrimtabAsAdmin({"cluster", "join", "again", "--member-context=member-1"}),
      HasSubstr("already joined as member-1"));
  EXPECT_THAT(TrimtabAsAdmin(
                  {"cluster", "join", "member-2", "--member-context=member-1"}),
              HasSubstr("is not the cluster at"));
  EXPECT_THAT(TrimtabAsAdmin({"cluster", "join", "member-3", "--grant=a/b",
                              "--role=typo"}),
              HasSubstr("\"typo\" not found"));
  EXPECT_FALSE(On(3).Exists("Namespace/a"));
  On(3).Patch("ServiceAccount/trimtab-member/trimtab-hub",
              "{metadata: {annotations: {trimtab.io/hub-id: other}}}");
  EXPECT_THAT(TrimtabAsAdmin({"cluster", "join", "member-3"}),
              HasSubstr("joined to another hub"));
  TheMember(3).Join({"--replace-hub", "--label", name_ + "=yes"});
  // Another join keeps the label.
  EXPECT_THAT(TrimtabAsAdmin(
                  {"cluster", "join", "member-3", "--grant", name_ + "/other"}),
              HasSubstr("Granted edit in " + name_));
  EXPECT_THAT(
      TrimtabAsAdmin({"cluster", "list"}),
      ContainsRegex("member-3 .* v1.* " + name_ + "=yes +[0-9]s ago +True"));

  PropagateReady("p",
                 "{placement: {clusterSelector: {matchLabels: {$N: 'yes'}}}}");
  EXPECT_THAT(TrimtabAsAdmin({"cluster", "leave", "member-3"}),
              HasSubstr("member-3 has left"));
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("False NoMembers"));
  EXPECT_THAT(On(3).Names("RoleBinding"), ElementsAre("deployer"));
  EXPECT_THAT(On(3).Names("ClusterRole", "trimtab.io/joined-by"), IsEmpty());
  EXPECT_FALSE(Exists("Secret/trimtab-system/trimtab-member-member-3"));
  ASSERT_EVENTUALLY(
      Gateway(TokenOf({name_, "deployer"}))->Get(GetOn("member-3", "p"), {}),
      Fails(Code::kUnavailable, "no MemberCluster"));

  // Joined again without its label, it is not taken for a member that was
  // dropped.
  Patch("MemberCluster/member-1", "{metadata: {labels: {$N: 'yes'}}}");
  TheMember(3).Join();
  ASSERT_EVENTUALLY(Ready("Propagation/p"), StartsWith("True"));
  ASSERT_EVENTUALLY(Field("Propagation/p", "/metadata/annotations"),
                    Not(HasSubstr("member-3")));
  EXPECT_TRUE(On(3).Exists("ConfigMap/p"));
  On(3).Delete("ConfigMap/p");
}

}  // namespace
}  // namespace trimtab::rig
