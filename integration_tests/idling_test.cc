// IdledServices, and `trimtab idle`.
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/kill_trials.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr char kIdled[] = "IdledService/web";
constexpr char kAwake[] = "3 2 1 unmarked";

class IdlingTest : public OperatorTest {
 protected:
  IdlingTest() {
    NameKind("IdledService", "trimtab.io/v1alpha1");
    Apply(
        "{kind: Service, metadata: {name: web}, spec: {selector: {app: web}, "
        "ports: [{port: 80}]}}");
    for (const auto& [kind, name, app, replicas] :
         {std::tuple{"Deployment", "a", "web", 3},
          {"StatefulSet", "b", "web", 2},
          {"Deployment", "c", "other", 1}}) {
      Apply(absl::StrCat("{kind: ", kind, ", metadata: {name: ", name,
                         "}, spec: {replicas: ", replicas,
                         ", selector: {matchLabels: {app: ", app,
                         "}}, template: {metadata: {labels: {app: ", app,
                         "}}, spec: {containers: [{name: c, image: c}]}}}}"));
    }
  }

  std::string State() const {
    const bool marked =
        !Field("Service/web",
               "/metadata/annotations/idling.alpha.openshift.io~1idled-at")
             .empty();
    return absl::StrCat(Field("Deployment/a", "/spec/replicas"), " ",
                        Field("StatefulSet/b", "/spec/replicas"), " ",
                        Field("Deployment/c", "/spec/replicas"),
                        marked ? " marked" : " unmarked",
                        Exists(kIdled) ? " idled" : "");
  }

  std::string Idle() const {
    return TrimtabAsAdmin({"idle", "web", "-n", name_});
  }

  void Event(const std::string& service,
             const std::string& reason = "NeedPods") const {
    Apply(absl::StrCat(
        "{kind: Event, metadata: {name: e}, reason: ", reason,
        ", involvedObject: {kind: Service, namespace: $N, name: ", service,
        "}}"));
  }
};

TEST_F(IdlingTest, ItSleepsInSilenceUntilItsOwnServiceNeedsPods) {
  EXPECT_THAT(TrimtabAsAdmin({"idle", "web", "-n", name_, "--dry-run"}),
              HasSubstr("would be idled"));
  EXPECT_EQ(State(), kAwake);
  // A second time keeps the sizes from the first.
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(Idle(), AllOf(HasSubstr("Deployment a is idle, and wakes to 3"),
                              HasSubstr("StatefulSet b")));
  EXPECT_EQ(State(), "0 0 1 marked idled");
  ASSERT_EVENTUALLY(
      Metric("orchestrator",
             R"(trimtab_controller_on_demand_watches{controller="idling")"),
      0);

  Event("another");
  Patch("StatefulSet/b", "{spec: {replicas: 7}}");
  const Audit audit;
  StartService({"orchestrator"});
  AwaitRest("idling");
  EXPECT_THAT(audit.Writes(), IsEmpty());
  Event("web");
  ASSERT_EVENTUALLY(State(), "3 7 1 unmarked");
}

TEST_F(IdlingTest, WhatWasScaledUpByHandIsNotCalledIdle) {
  Idle();
  Patch("Deployment/a", "{spec: {replicas: 1}}");
  EXPECT_THAT(Idle(), HasSubstr("it has been scaled up since"));
}

TEST_F(IdlingTest, AnEventFromBeforeWakesNothing) {
  Event("web");
  const std::string then = Field("Event/e", "/metadata/creationTimestamp");
  ASSERT_EVENTUALLY(absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                                     absl::Now() - absl::Milliseconds(50),
                                     absl::UTCTimeZone()) > then,
                    true);
  EXPECT_THAT(Idle(), HasSubstr("is idle"));
  AwaitRest("idling");
  EXPECT_EQ(State(), "0 0 1 marked idled");
  Patch("Event/e", "{lastTimestamp: '" +
                       Field(kIdled, "/metadata/creationTimestamp") + "'}");
  ASSERT_EVENTUALLY(State(), kAwake);
}

TEST_F(IdlingTest, ACallWakesItIfTheCallerMay) {
  Idle();
  const auto wake = [&](const std::string& token) {
    return Rpc("orchestrator", "trimtab.orchestrator.v1.Orchestrator/Wake",
               token, {{"namespace", name_}, {"service", "web"}});
  };
  EXPECT_THAT(wake(""), Fails(absl::StatusCode::kUnauthenticated, ""));
  EXPECT_THAT(wake(TokenOf(Grant("nobody", "[]"))),
              Fails(absl::StatusCode::kPermissionDenied, "delete"));
  const std::string token =
      TokenOf(Grant("proxy",
                    "[{apiGroups: [trimtab.io], resources: [idledservices], "
                    "verbs: [delete]}]"));
  EXPECT_TRUE(json::BoolAt(wake(token).value(), {"woken"}));
  ASSERT_EVENTUALLY(State(), kAwake);
  EXPECT_FALSE(json::BoolAt(wake(token).value(), {"woken"}));
}

TEST_F(IdlingTest, ItScalesOnlyWhatItsAccountMayAndHoldsNoNamespace) {
  Grant("weak", "[{apiGroups: ['*'], resources: ['*'], verbs: [list, watch]}]");
  EXPECT_THAT(TrimtabAsAdmin({"idle", "web", "-n", name_,
                              "--service-account=weak", "--timeout=1s"}),
              StartsWith("exit 1"));
  ASSERT_EVENTUALLY(Ready(kIdled),
                    AllOf(StartsWith("False WriteFailed"), HasSubstr(":weak")));
  EXPECT_EQ(State(), std::string(kAwake) + " idled");
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Exists(kIdled), false);
}

TEST_F(IdlingTest, ItSurvivesAKillAtEveryWrite) {
  Idle();
  json::Value idled = Yaml("{kind: IdledService, metadata: {name: web}}");
  json::Ensure(idled, {"spec"}) = json::At(Get(kIdled), {"spec"});
  Delete(kIdled);
  ASSERT_EVENTUALLY(State(), kAwake);
  KillTrials().KillAtEveryWrite(
      10,
      [&](const auto& revive) {
        ASSERT_OK(TryApply(idled));
        // The last round's event may count, if it was in the same second.
        ASSERT_EVENTUALLY(
            (revive(), !Exists(kIdled) || Ready(kIdled).starts_with("True")),
            true);
        if (Exists(kIdled)) ASSERT_EQ(State(), "0 0 1 marked idled");
        Event("web");
        ASSERT_EVENTUALLY((revive(), State()), kAwake);
        Delete("Event/e");
      },
      [] { AwaitRest("idling"); });
}

}  // namespace
}  // namespace trimtab::rig
