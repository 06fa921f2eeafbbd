// The gateway's contract while the network, the API server and etcd misbehave.
#include <random>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/history.h"
#include "integration_tests/rig/proxy.h"
#include "integration_tests/rig/world.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Code = absl::StatusCode;

constexpr char kEverything[] =
    "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]";

// Two replicas, each behind a proxy to the API server of its own.
class GatewayFaultTest : public WorldTest {
 protected:
  GatewayFaultTest() { Start("gateway", link_); }
  ~GatewayFaultTest() override {
    for (const char* process : {"gateway", "second"}) Kill(process);
  }

  static void Start(const std::string& name, const Proxy& link,
                    std::vector<std::string> flags = {"--watch-period=3s"}) {
    StartService({.service = "gateway",
                  .name = name,
                  .flags = std::move(flags),
                  .api_server = link.address()});
  }
  std::unique_ptr<cluster::Cluster> Client(
      const std::string& process = "gateway") const {
    return Gateway(token_, AddressOf(process));
  }
  void Put(const std::string& name, const std::string& value = "") const {
    Apply(absl::StrCat("{kind: ConfigMap, metadata: {name: '", name,
                       "'}, data: {k: '", value, "'}}"));
  }
  // Moves etcd's revision on, outside what the tests watch.
  void Churn(int writes) const {
    ApplyMany(writes, [&](int i) {
      return Yaml(
          absl::StrCat("{kind: Secret, metadata: {name: churn", i, "}}"));
    });
  }

  const std::string token_ = TokenOf(Grant("user", kEverything));
  Proxy link_{TheSuite().plane().address()};
  Proxy second_link_{TheSuite().plane().address()};
};

TEST_F(GatewayFaultTest, ARelistLosesNoDeletionAndTellsANewUidApart) {
  Put("y");
  History history(Client(), QueryOf("ConfigMap"));
  const History witness(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current(), true);
  history.SetPaused(true);
  Put("x");
  ASSERT_EVENTUALLY(witness.Current(), true);
  link_.SetDown(true);
  ASSERT_EVENTUALLY(witness.state(), StartsWith("STATE_UNREACHABLE"));
  Delete("ConfigMap/x");
  Delete("ConfigMap/y");
  Put("y");
  link_.SetDown(false);
  ASSERT_EVENTUALLY(witness.Current(), true);
  history.SetPaused(false);
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(),
              ElementsAre("START_OVER_NEW", "ADDED y", "SYNCED", "ADDED x",
                          "DELETED x", "DELETED y", "ADDED y"));
}

TEST_F(GatewayFaultTest, ACompactedRevisionIsRecoveredFrom) {
  // Events bypass the API server's cache, so their watches meet etcd's
  // compaction.
  const History history(Client(), QueryOf("Event"));
  ASSERT_EVENTUALLY(history.Current(), true);
  Churn(5);
  const json::Value status =
      json::Parse(Etcdctl({"endpoint", "status", "-w", "json"})).value();
  Etcdctl(
      {"compact", absl::StrCat(json::IntAt(status.as_array()[0],
                                           {"Status", "header", "revision"}))});
  ASSERT_EVENTUALLY(Metric("gateway", "trimtab_gateway_lists_total"), Ge(2));
  Apply("{kind: Event, metadata: {name: e}, involvedObject: {namespace: $N}}");
  ASSERT_EVENTUALLY(history.log(),
                    ElementsAre("START_OVER_NEW", "SYNCED", "ADDED e"));
}

TEST_F(GatewayFaultTest, AStreamResumesOnAnotherReplicaWithOnlyWhatItMissed) {
  Start("second", second_link_);
  Put("a");
  History history(Client(), QueryOf("ConfigMap"));
  const History warm(Client("second"), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current() && warm.Current(), true);
  Kill("gateway");
  ASSERT_EVENTUALLY(history.state(), StartsWith("STATE_UNREACHABLE"));
  Put("b");
  history.MoveTo(Client("second"));
  ASSERT_EVENTUALLY(history.Current(), true);
  // A cold replica has no history, but can see that nothing has changed.
  Start("gateway", link_);
  history.MoveTo(Client());
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(), AllOf(Contains(StartsWith("START_OVER")).Times(1),
                                   Contains(StartsWith("ADDED")).Times(2)));
  Kill("gateway");
  Put("c");
  Start("gateway", link_);
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(), Contains("START_OVER_HISTORY_GONE"));
}

TEST_F(GatewayFaultTest,
       ALaggingReplicaServesNothingOlderThanTheSubscriberHasSeen) {
  Start("second", second_link_, {"--review-period=15s"});
  Put("p");
  History history(Client(), QueryOf("ConfigMap"));
  const History warm(Client("second"), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current() && warm.Current(), true);
  second_link_.SetStalled(true);
  Delete("ConfigMap/p");
  Put("p");
  ASSERT_EVENTUALLY(history.Current(), true);
  const Versions seen = history.view();
  history.MoveTo(Client("second"));
  ASSERT_EVENTUALLY(Metric("second", "trimtab_gateway_subscribers"), 2);
  EXPECT_EQ(history.view(), seen);
  second_link_.SetStalled(false);
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(), Contains(StartsWith("START_OVER")).Times(1));
}

TEST_F(GatewayFaultTest, NorDoesAReplicaOnALaggingApiServer) {
  Proxy etcd(sandbox::ControlPlane::kEtcdSocket);
  ASSERT_OK(TheSuite().plane().StartApiServer(
      "lagging", {"--etcd-servers=http://" + etcd.address()}));
  Put("p");
  const History history(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current(), true);
  etcd.SetStalled(true);
  Delete("ConfigMap/p");
  Put("p");
  ASSERT_EVENTUALLY(history.Current(), true);
  const Versions seen = history.view();
  StartService({.service = "gateway", .api_server = AddressOf("lagging")});
  ASSERT_EVENTUALLY(Metric("gateway", "trimtab_gateway_lists_total") +
                        Metric("gateway", "trimtab_rpcs_total"),
                    Ge(1));
  EXPECT_EQ(history.view(), seen);
  EXPECT_THAT(history.state(), Not("STATE_SERVING"));
  etcd.SetStalled(false);
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(), Contains(StartsWith("START_OVER")).Times(1));
  Kill("lagging");
}

TEST_F(GatewayFaultTest,
       AnEtcdRestoreIsAnnouncedWhetherOrNotRevisionsHaveCaughtUp) {
  Start("second", second_link_);
  Put("kept", "old");
  SaveEtcd();
  Churn(100);
  Put("kept", "new");
  Put("lost");
  const History behind(Client(), QueryOf("ConfigMap"));
  const History overtaken(Client("second"), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(behind.Current() && overtaken.Current(), true);
  second_link_.SetDown(true);
  RestoreEtcd();
  Put("z");
  ASSERT_EVENTUALLY(behind.Current(), true);
  Churn(200);
  second_link_.SetDown(false);
  ASSERT_EVENTUALLY(overtaken.Current(), true);
  Put("later");
  for (const History* history : {&behind, &overtaken}) {
    ASSERT_EVENTUALLY(history->Current(), true);
    EXPECT_THAT(history->log(), Contains("START_OVER_RESTORED"));
    EXPECT_THAT(history->Object(name_ + "/kept"), HasSubstr("old"));
  }
}

TEST_F(GatewayFaultTest,
       ASilentUpstreamConnectionIsNoticedAndAQuietOneIsLeftAlone) {
  Start("gateway", link_, {"--watch-period=3s", "--review-period=15s"});
  const Audit audit;
  const History history(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(audit.Requests("watch", "configmaps"), SizeIs(Ge(3)));
  EXPECT_THAT(audit.Requests("list", "configmaps"), SizeIs(1));
  link_.Silence();
  Put("a");
  ASSERT_EVENTUALLY(
      Metric("gateway", "trimtab_gateway_upstream_silence_seconds"), Gt(2));
  ASSERT_EVENTUALLY(history.log(),
                    ElementsAre("START_OVER_NEW", "SYNCED", "ADDED a"));
}

TEST_F(GatewayFaultTest, ASilentGrpcConnectionIsNoticed) {
  Proxy leg(AddressOf("gateway"));
  const History history(Gateway(token_, leg.address()), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current(), true);
  leg.Silence();
  Put("a");
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(), Contains(StartsWith("START_OVER")).Times(1));
}

TEST_F(GatewayFaultTest, ASubscriberThatNeverReadsCostsOnlyItsBudget) {
  Start("gateway", link_, {"--subscriber-budget-kib=256"});
  std::mt19937 random(Seed());
  const auto round = [&] {
    ApplyMany(10, [&](int i) {
      std::string noise(8000, ' ');
      for (char& c : noise) c = static_cast<char>('a' + random() % 26);
      // The padding fills gRPC's own buffers, and costs the cache nothing.
      return Yaml(absl::StrCat("{kind: ConfigMap, metadata: {name: m", i,
                               "}, data: {k: ", noise, std::string(60'000, 'x'),
                               "}}"));
    });
  };
  Put("doomed");
  History stalled(Client(), QueryOf("ConfigMap"));
  const History reader(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(stalled.Current() && reader.Current(), true);
  stalled.SetPaused(true);
  const int rounds = FullRun() ? 1000 : 60;
  double most = 0;
  for (int i = 0; i < rounds; ++i) {
    round();
    most = std::max(most, Metric("gateway", "trimtab_gateway_queued_bytes"));
  }
  Delete("ConfigMap/doomed");
  ASSERT_EVENTUALLY(reader.Current(), true);
  EXPECT_THAT(most, AllOf(Gt(0), ::testing::Le(2 * 256 * 1024)));
  stalled.SetPaused(false);
  ASSERT_EVENTUALLY(stalled.Current(), true);
  EXPECT_LT(stalled.log().size(), reader.log().size());
  EXPECT_THAT(stalled.log(), AnyOf(Contains("DELETED doomed"),
                                   Contains("START_OVER_TOO_SLOW")));
}

TEST_F(GatewayFaultTest, ARevokedRightOrTokenStopsAnOpenStreamOnAWarmCache) {
  Put("a");
  const History warm(Client(), QueryOf("ConfigMap"));
  const std::string token = TokenOf(Grant("guest", "[]"));
  const History history(Gateway(token), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(
      history.state(),
      HasSubstr("guest cannot list configmaps in namespace " + name_));
  Grant("guest", kEverything);
  ASSERT_EVENTUALLY(history.Current(), true);
  Grant("guest", "[{apiGroups: [''], resources: [configmaps], verbs: [list]}]");
  ASSERT_EVENTUALLY(history.state(), AllOf(StartsWith("STATE_FORBIDDEN"),
                                           HasSubstr("cannot watch")));
  Put("secret");
  ASSERT_EVENTUALLY(warm.Current(), true);
  EXPECT_THAT(history.view(), SizeIs(1));
  Grant("guest", kEverything);
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.log(), Contains(StartsWith("START_OVER")).Times(1));
  Delete("ServiceAccount/guest");
  ASSERT_EVENTUALLY(history.state(),
                    HasSubstr("not a valid ServiceAccount token"));
}

TEST_F(GatewayFaultTest, AKindThatIsNotServedIsAStateThatHeals) {
  const History history(Client(), QueryOf("LateThing"));
  ASSERT_EVENTUALLY(history.state(), StartsWith("STATE_KIND_NOT_SERVED"));
  EXPECT_THAT(history.log(), IsEmpty());
  for (int round = 0; round < 2; ++round) {
    Define("LateThing");
    Apply("{kind: LateThing, metadata: {name: a}}");
    ASSERT_EVENTUALLY(history.Current(), true);
    Delete("CustomResourceDefinition/latethings.late.trimtab.io");
    ASSERT_EVENTUALLY(history.state(), StartsWith("STATE_KIND_NOT_SERVED"));
    ASSERT_EVENTUALLY(
        Exists("CustomResourceDefinition/latethings.late.trimtab.io"), false);
  }
}

TEST_F(GatewayFaultTest, AKindThatCannotBeConvertedDegradesAlone) {
  Define("LateOld");
  Apply("{kind: LateOld, metadata: {name: a}}");
  const std::string schema = "schema: {openAPIV3Schema: {type: object}}";
  Patch("CustomResourceDefinition/lateolds.late.trimtab.io",
        absl::StrCat(
            "{spec: {versions: [{name: v1, served: true, storage: true, ",
            schema, "}, {name: v2, served: true, storage: false, ", schema,
            "}], conversion: {strategy: Webhook, webhook: "
            "{conversionReviewVersions: [v1], clientConfig: {url: 'https://",
            AddressOf("no-converter"), "'}}}}}"));
  api::Query query = QueryOf("LateOld");
  query.mutable_kind()->set_api_version("late.trimtab.io/v2");
  const History broken(Client(), query);
  const History fine(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(broken.state(), AllOf(StartsWith("STATE_UNREACHABLE"),
                                          HasSubstr("conversion webhook")));
  Put("a");
  ASSERT_EVENTUALLY(fine.Current(), true);
  EXPECT_THAT(broken.log(), IsEmpty());
  Patch("CustomResourceDefinition/lateolds.late.trimtab.io",
        "{spec: {conversion: {strategy: None, webhook: null}}}");
  ASSERT_EVENTUALLY(broken.Current(), true);
}

TEST_F(GatewayFaultTest, EachIdentityHasItsOwnWriteLimitInOneOfTwoTiers) {
  Start("gateway", link_, {"--write-rate=1"});
  const std::string rule =
      "{apiGroups: [''], resources: [configmaps], verbs: ['*']}";
  const auto normal = Gateway(TokenOf(Grant("normal", "[" + rule + "]")));
  const auto high = Gateway(TokenOf(Grant("high", "[" + rule + "]")));
  ASSERT_OK(
      TheSuite().plane().Kubectl({"create", "clusterrolebinding", name_,
                                  "--clusterrole=trimtab-high-write-rate",
                                  "--serviceaccount=" + name_ + ":high"}));
  api::WriteRequest batch;
  for (int i = 0; i < 60; ++i)
    *batch.add_writes() =
        WriteOf(api::Write::VERB_APPLY, absl::StrCat("ConfigMap/m", i));
  ASSERT_OK(normal->Write(batch, {}));
  EXPECT_THAT(normal->Write(batch, {}),
              Fails(Code::kResourceExhausted, "limit of 1 a second"));
  for (int i = 0; i < 2; ++i) ASSERT_OK(high->Write(batch, {}));
  ASSERT_OK(Client()->Write(batch, {}));
}

TEST_F(GatewayFaultTest, WritesWaitOutTheApiServersRetryAfter) {
  Apply(R"(
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: $N}
spec: {type: Limited, limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: $N}
spec:
  priorityLevelConfiguration: {name: $N}
  matchingPrecedence: 2
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: $N, name: user}}]
      resourceRules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*'], namespaces: ['*']}]
)");
  const Audit audit;
  int next = 0;
  const auto batch = [&] {
    api::WriteRequest request;
    for (int i = 0; i < 6; ++i)
      *request.add_writes() =
          WriteOf(api::Write::VERB_APPLY, absl::StrCat("ConfigMap/m", ++next));
    const api::WriteResponse response = Client()->Write(request, {}).value();
    for (const api::WriteResult& result : response.results())
      EXPECT_EQ(result.message(), "");
    return audit.Writes();
  };
  ASSERT_EVENTUALLY(batch(), Contains(HasSubstr(" 429")));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(next));
}

TEST_F(GatewayFaultTest, AfterAnyRunOfFaultsEveryViewEqualsAFreshList) {
  Start("second", second_link_,
        {"--watch-period=3s", "--subscriber-budget-kib=4"});
  std::mt19937 random(Seed());
  const std::string replicas[] = {"gateway", "second"};
  Proxy* const links[] = {&link_, &second_link_};
  std::vector<std::unique_ptr<History>> histories;
  for (const char* selector : {"tier=a", "tier=a", "tier!=b", "", ""}) {
    histories.push_back(std::make_unique<History>(
        Client(replicas[random() % 2]), QueryOf("ConfigMap", selector)));
  }
  for (int step = 0; step < (FullRun() ? 20'000 : 1200); ++step) {
    const std::string name = absl::StrCat("m", random() % 12);
    const size_t side = random() % 2;
    History& history = *histories[random() % histories.size()];
    const unsigned choice = random() % 200;
    if (choice < 140) {
      Apply(absl::StrCat("{kind: ConfigMap, metadata: {name: ", name,
                         ", labels: {tier: ", random() % 2 == 0 ? "a" : "b",
                         "}}, data: {step: '", step, "'}}"));
    } else if (choice < 170) {
      Send(Admin(), WriteOf(api::Write::VERB_DELETE, "ConfigMap/" + name))
          .IgnoreError();
    } else if (choice < 180) {
      history.MoveTo(Client(replicas[side]));
    } else if (choice < 186) {
      history.SetPaused(random() % 2 == 0);
    } else if (choice < 189) {
      links[side]->Cut();
    } else if (choice < 194) {
      links[side]->SetStalled(random() % 3 == 0);
    } else if (choice < 199) {
      links[side]->SetDelay(absl::Milliseconds(random() % 2 * 20));
    } else {
      Kill("gateway");
      Start("gateway", link_);
    }
    if (step == 600) {
      Kill("kube-apiserver");
      ASSERT_OK(TheSuite().plane().StartApiServer());
    }
  }
  for (Proxy* link : links) link->SetStalled(false);
  for (const auto& history : histories) {
    history->SetPaused(false);
    ASSERT_EVENTUALLY(history->Current(), true) << history->state();
    EXPECT_THAT(history->log(), Each(Not("START_OVER_RESTORED")));
  }
}

}  // namespace
}  // namespace trimtab::rig
