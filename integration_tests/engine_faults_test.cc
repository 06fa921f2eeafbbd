// The engine's contract while processes die, watches lag and clusters are
// restored.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <random>
#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/proxy.h"
#include "integration_tests/rig/rpc.h"
#include "integration_tests/rig/tap.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Reply = absl::StatusOr<v1::ReconcileResponse>;

constexpr char kFar[] =
    "{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: $N, "
    "namespace: default}}}";

// Stops the first write that it matches, until the test lets it go.
class Trap {
 public:
  Trap(Tap& tap, std::function<bool(const api::Write&)> matches) {
    tap.SetHooks(
        [state = state_,
         matches = std::move(matches)](const api::Write& write) {
          if (matches(write) && !state->sprung.exchange(true))
            state->released.WaitForNotification();
          return true;
        },
        [state = state_](const api::Write&) {
          if (state->released.HasBeenNotified()) state->landed = true;
          return true;
        });
  }
  ~Trap() { Release(); }

  bool sprung() const { return state_->sprung; }
  bool landed() const { return state_->landed; }
  void Release() {
    if (!state_->released.HasBeenNotified()) state_->released.Notify();
  }

 private:
  struct State {
    std::atomic<bool> sprung, landed;
    absl::Notification released;
  };
  const std::shared_ptr<State> state_ = std::make_shared<State>();
};

// The orchestrator reaches the gateway through a tap.
class EngineFaultTest : public OperatorTest {
 protected:
  EngineFaultTest() { Restart(); }
  void TearDown() override {
    OperatorTest::TearDown();
    for (const char* process : {"standby", "orchestrator"})
      TheFolder().Stop(process);
  }

  void Restart() const {
    KillLeader("orchestrator");
    StartService({.service = "orchestrator", .gateway = tap_.address()});
  }

  // All that a clean run and a disturbed one must have in common.
  std::string EndState() const {
    std::string state;
    for (const char* reference : {"Widget/w", "ConfigMap/a", "ConfigMap/b",
                                  "ConfigMap/c", "ConfigMap/default/$N"}) {
      absl::StrAppend(
          &state, reference, Exists(reference) ? " exists " : " is absent ",
          Field(reference, "/data"), Field(reference, "/metadata/labels"),
          Field(reference, "/metadata/finalizers"),
          Field(reference, "/metadata/ownerReferences/0/name"),
          Ready(reference), "\n");
    }
    return state;
  }

  Tap tap_;
};

TEST_F(EngineFaultTest, AKillBeforeOrAfterAnyWriteEndsAsACleanRunDoes) {
  Operate("{finalize: true, allowedNamespaces: [default]}");
  const std::string once = Map("c", "{k: first}", "update: UPDATE_CREATE_ONLY");
  const std::vector<std::function<void()>> steps = {
      [&] {
        Widget("w", absl::StrCat("{children: [", Map("a"), ", ", kFar, ", ",
                                 once, "]}"));
      },
      [&] {
        Widget("w", absl::StrCat("{children: [", Map("b", "{k: v}"), ", ", kFar,
                                 ", ", once, "]}"));
      },
      [&] { Delete("Widget/w"); }};
  const auto settled = [&] {
    return !Exists("Widget/w") || Ready("Widget/w").starts_with("True");
  };

  std::vector<std::string> clean;
  const Audit audit;
  for (const auto& step : steps) {
    step();
    ASSERT_EVENTUALLY(settled(), true);
    clean.push_back(EndState());
  }
  std::vector<std::tuple<std::string, int, bool>> trials;
  const int writes = static_cast<int>(audit.Writes().size());
  ASSERT_GE(writes, 12);
  for (int nth = 1; nth <= writes; ++nth) {
    for (const char* victim : {"orchestrator", "gateway"}) {
      for (const bool after : {false, true})
        trials.emplace_back(victim, nth, after);
    }
  }
  std::ranges::shuffle(trials, std::mt19937(Seed()));
  if (!FullRun()) trials.resize(10);

  for (const auto& [victim, nth, after] : trials) {
    SCOPED_TRACE(absl::StrCat("kill the ", victim, after ? " after" : " before",
                              " write ", nth));
    tap_.KillAt(victim, nth, after);
    bool revived = false;
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i]();
      const auto state = [&] {
        if (tap_.killed() && !std::exchange(revived, true))
          victim == "gateway" ? StartService({"gateway"}) : Restart();
        return EndState();
      };
      ASSERT_EVENTUALLY(state(), clean[i]);
      if (i == 1 && revived) ExpectRest();
    }
    // A run may need fewer writes than the clean one, which may have lost a
    // race.
    if (nth <= 12) ASSERT_EVENTUALLY(tap_.killed(), true);
    if (tap_.killed() && !revived)
      victim == "gateway" ? StartService({"gateway"}) : Restart();
  }
}

TEST_F(EngineFaultTest, AParentDeletedWhileTheEngineIsDownLeaksNothing) {
  Define("LateChild");
  Operate(
      "{allowedNamespaces: [default], children: [{apiVersion: v1, kind: "
      "ConfigMap}, {apiVersion: late.trimtab.io/v1, kind: LateChild}]}");
  const std::string spec =
      absl::StrCat("{children: [", kFar,
                   ", {object: {apiVersion: late.trimtab.io/v1, kind: "
                   "LateChild, metadata: {name: l}}}]}");
  for (int nth = 1; nth <= 4; ++nth) {
    SCOPED_TRACE(nth);
    tap_.KillAt("orchestrator", nth, true);
    Widget("w", spec);
    ASSERT_EVENTUALLY(tap_.killed(), true);
    if (nth == 1)
      Apply("{kind: ConfigMap, metadata: {name: $N, namespace: default}}");
    if (nth == 4) {
      Delete("CustomResourceDefinition/latechilds.late.trimtab.io");
      ASSERT_EVENTUALLY(
          Exists("CustomResourceDefinition/latechilds.late.trimtab.io"), false);
    }
    Delete("Widget/w");
    Restart();
    ASSERT_EVENTUALLY(Exists("Widget/w"), false);
    // The namesake is not ours.
    ASSERT_EQ(Exists("ConfigMap/default/$N"), nth == 1);
    if (nth == 1) Delete("ConfigMap/default/$N");
    if (nth < 4) EXPECT_THAT(Names("LateChild"), IsEmpty());
  }
}

TEST_F(EngineFaultTest, AnOutageOfDiscoveryIsNotTakenForARemovedKind) {
  Define("LateFlaky");
  const std::string kind = "apiVersion: late.trimtab.io/v1, kind: LateFlaky";
  Operate("{allowedNamespaces: [default], children: [{" + kind + "}]}");
  ReadyWidget("w", "{children: [{object: {" + kind +
                       ", metadata: {name: $N, namespace: default}}}]}");
  Kill("orchestrator");
  const std::string service =
      "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: "
      "{name: v1.late.trimtab.io, "
      "labels: {kube-aggregator.kubernetes.io/automanaged: 'false'}}, spec: "
      "{insecureSkipTLSVerify: true, "
      "service: {namespace: $N, name: none}}}";
  Apply(service);
  ASSERT_EVENTUALLY(TheSuite()
                        .plane()
                        .client()
                        .Send({.path = "/apis/late.trimtab.io/v1"})
                        .status()
                        .code(),
                    absl::StatusCode::kUnavailable);
  Delete("Widget/w");
  StartService({"gateway"});
  Restart();
  ASSERT_EVENTUALLY(json::Serialize(InfoOf(name_)), HasSubstr("Unreachable"));
  EXPECT_TRUE(Exists("Widget/w"));
  ASSERT_OK(TheSuite().plane().Kubectl(
      {"patch", "apiservice", "v1.late.trimtab.io", "--type=merge", "-p",
       R"({"spec":{"service":null,"insecureSkipTLSVerify":false}})"}));
  ASSERT_EVENTUALLY(Exists("Widget/w"), false);
  EXPECT_FALSE(Exists("LateFlaky/default/$N"));
}

TEST_F(EngineFaultTest,
       EachPassSeesTheWritesOfTheOneBeforeHoweverFarTheWatchLags) {
  auto& next = Lasting<std::atomic<int>>(0);
  reconciler_.OnReconcile([&](const v1::ReconcileRequest& request) {
    v1::ReconcileResponse reply;
    for (int i = request.children_size(); i < 8; ++i) {
      reply.add_children()->set_object(absl::StrCat(
          R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"r)",
          ++next, "\"}}"));
    }
    return reply;
  });
  Operate();
  tap_.SetHeld("ConfigMap", true);
  const Audit audit;
  ApplyMany(20, [&](int i) { return MakeWidget(absl::StrCat("w", i), "{}"); });
  ASSERT_EVENTUALLY(Names("ConfigMap"), SizeIs(Ge(160)));
  AwaitRest(name_);
  tap_.SetHeld("ConfigMap", false);
  AwaitRest(name_);
  EXPECT_THAT(audit.Writes(),
              Contains(StartsWith("patch configmaps")).Times(160));
}

TEST_F(EngineFaultTest, ALaggingViewOfTheParentBringsNoChildBack) {
  Operate();
  ReadyWidget("w", "{children: [" + Map("a") + "]}");
  AwaitRest(name_);
  tap_.SetHeld("Widget", true);
  const Audit audit;
  const int before = reconciler_.reconciles();
  Delete("Widget/w");
  ASSERT_EVENTUALLY(reconciler_.reconciles(), Ge(before + 2));
  tap_.SetHeld("Widget", false);
  AwaitRest(name_);
  EXPECT_THAT(audit.Writes(), IsEmpty());
}

TEST_F(EngineFaultTest, OrphanedChildrenStayWhileTheViewLagsOrTheEngineIsDown) {
  Operate("{allowedNamespaces: [default]}");
  for (const bool down : {false, true}) {
    ReadyWidget("w", absl::StrCat("{children: [", Map("a"), ", ", kFar, "]}"));
    AwaitRest(name_);
    const int before = reconciler_.reconciles();
    down ? Kill("orchestrator") : tap_.SetHeld("Widget", true);
    api::Write orphan = WriteOf(api::Write::VERB_DELETE, "Widget/w");
    orphan.set_propagation(api::Write::PROPAGATION_ORPHAN);
    ASSERT_OK(Send(Admin(), orphan));
    ASSERT_EVENTUALLY(Field("Widget/w", "/metadata/finalizers"),
                      Not(HasSubstr("orphan")));
    if (!down) ASSERT_EVENTUALLY(reconciler_.reconciles(), Ge(before + 2));
    down ? Restart() : tap_.SetHeld("Widget", false);
    ASSERT_EVENTUALLY(Exists("Widget/w"), false);
    EXPECT_EQ(Field("ConfigMap/a", "/metadata/ownerReferences"), "");
    EXPECT_TRUE(Exists("ConfigMap/a") && Exists("ConfigMap/default/$N"));
  }
}

TEST_F(EngineFaultTest, ALateWriteNeitherRevivesAParentNorTouchesItsSuccessor) {
  Operate("{finalize: true}");
  for (const std::string subresource : {"", "status"}) {
    for (const bool successor : {false, true}) {
      SCOPED_TRACE(subresource + (successor ? " with a successor" : ""));
      Trap trap(tap_, [=](const api::Write& write) {
        return write.subresource() == subresource;
      });
      Widget("w", "{status: {count: 1}}");
      ASSERT_EVENTUALLY(trap.sprung(), true);
      Patch("Widget/w", "{metadata: {finalizers: null}}");
      Delete("Widget/w");
      if (successor) Apply("{kind: Widget, metadata: {name: w}}");
      const json::Value before = Get("Widget/w");
      trap.Release();
      ASSERT_EVENTUALLY(trap.landed(), true);
      AwaitRest(name_);
      EXPECT_EQ(Get("Widget/w"), before);
      if (successor) Delete("Widget/w");
    }
  }
}

TEST_F(EngineFaultTest,
       AnObjectThatAppearsJustBeforeTheWriteIsNotTakenOrDeleted) {
  Operate();
  {
    Trap trap(tap_,
              [](const api::Write& write) { return write.name() == "a"; });
    Widget("w",
           "{children: [" + Map("a", "{k: ours}") + ", " + Map("b") + "]}");
    ASSERT_EVENTUALLY(trap.sprung(), true);
    Apply("{kind: ConfigMap, metadata: {name: a}, data: {k: theirs}}");
  }
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("False ChildConflict"));
  Trap trap(tap_, [](const api::Write& write) {
    return write.verb() == api::Write::VERB_DELETE;
  });
  Widget("w", "{}");
  ASSERT_EVENTUALLY(trap.sprung(), true);
  Delete("ConfigMap/b");
  Apply("{kind: ConfigMap, metadata: {name: b}}");
  trap.Release();
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
  EXPECT_THAT(Names("ConfigMap"), ElementsAre("a", "b"));
  EXPECT_EQ(Field("ConfigMap/a", "/data/k"), "theirs");
}

TEST_F(EngineFaultTest,
       ADeposedLeadersReplyIsDroppedAndItsWritesInFlightDoNoHarm) {
  Operate();
  ReadyWidget("called", "{children: [" + Map("c", "{v: one}") + "]}");
  ReadyWidget("writing", "{children: [" + Map("a", "{v: one}") + "]}");
  StartService({"orchestrator", "standby"});
  auto& calling = Lasting<absl::Notification>();
  auto& answer = Lasting<absl::Notification>();
  reconciler_.OnReconcile([&](const v1::ReconcileRequest& request) {
    if (absl::StrContains(request.parent(), "\"hang\"")) {
      calling.Notify();
      answer.WaitForNotification();
    }
    return Mirror(request);
  });
  Trap trap(tap_,
            [](const api::Write& write) { return write.name() == "late"; });
  Widget("called", "{hang: true, children: [" + Map("c", "{v: stale}") + ", " +
                       Map("never") + "]}");
  Widget("writing",
         "{children: [" + Map("late") + ", " + Map("a", "{v: stale}") + "]}");
  ASSERT_EVENTUALLY(trap.sprung() && calling.HasBeenNotified(), true);
  TheFolder().Find("orchestrator").Signal(SIGSTOP);
  ReadyWidget("called", "{children: [" + Map("c", "{v: new}") + "]}");
  ReadyWidget("writing", "{children: [" + Map("a", "{v: new}") + "]}");

  const Audit audit;
  answer.Notify();
  trap.Release();
  TheFolder().Find("orchestrator").Signal(SIGCONT);
  ASSERT_EVENTUALLY(audit.Writes(), SizeIs(3));
  ASSERT_EVENTUALLY(
      Metric("orchestrator",
             "trimtab_controller_passes_total{controller=\"" + name_),
      Ge(6));
  // The standby forwards to the leader.
  ASSERT_EVENTUALLY(Orchestrate("Trigger", Yaml("{controller: $N}")).status(),
                    absl::OkStatus());
  AwaitRest(name_, "standby");
  EXPECT_THAT(audit.Writes(),
              ::testing::UnorderedElementsAre("patch configmaps late 201",
                                              "patch configmaps a 409",
                                              "delete configmaps late 200"));
  EXPECT_EQ(Field("ConfigMap/a", "/data/v") + Field("ConfigMap/c", "/data/v"),
            "newnew");
}

TEST_F(EngineFaultTest,
       ALeaderThatShutsDownHandsOverToAWarmStandbyWithoutWaitingForItsLease) {
  TheFolder().Stop("orchestrator");
  StartService({"orchestrator", "", {"--lease-duration=10m"}});
  Operate();
  ReadyWidget("w", "{}");
  StartService({"orchestrator", "standby"});
  ASSERT_EVENTUALLY(
      Metric("standby", "trimtab_controller_healthy{controller=\"" + name_), 1);
  EXPECT_EQ(Metric("standby", "trimtab_controller_passes_total"), 0);
  const Audit audit;
  TheFolder().Stop("orchestrator");
  ReadyWidget("w", "{children: [" + Map("a") + "]}");
  EXPECT_THAT(audit.Requests("list", "widgets"), IsEmpty());
}

TEST_F(EngineFaultTest, EachClassHasItsOwnOrchestrator) {
  Declare("{class: other}");
  Widget("w", "{}");
  AwaitRest("controllers");
  EXPECT_EQ(Ready("Controller/$N"), "stale");
  StartService({"orchestrator", "standby", {"--class=other"}});
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
  EXPECT_TRUE(InfoOf(name_).is_null());
  EXPECT_EQ(Metric("orchestrator", "trimtab_leader") +
                Metric("standby", "trimtab_leader"),
            2);
}

TEST_F(EngineFaultTest,
       AFreshEditGoesAheadOfTheSweepAndAHungControllerCostsOnlyItself) {
  const int count = FullRun() ? 5000 : 300;
  Operate();
  ApplyMany(count,
            [&](int i) { return MakeWidget(absl::StrCat("w", i), "{}"); });
  ASSERT_EVENTUALLY(Ready(absl::StrCat("Widget/w", count - 1)),
                    StartsWith("True"));
  AwaitRest(name_);

  auto& over = Lasting<absl::Notification>();
  ScriptedReconciler hung(name_ + "-hung");
  hung.OnReconcile([&](auto&) {
    over.WaitForNotification();
    return absl::InternalError("");
  });
  json::Value other = Exported(Get("Controller/$N"));
  json::MergePatch(
      other, Yaml("{metadata: {name: $N-hung}, spec: {readyCondition: '', "
                  "workers: 2, reconciler: {timeoutSeconds: 600, address: '" +
                  hung.address() + "'}}}"));
  Kill("orchestrator");
  EXPECT_EQ(TryApply(other), absl::OkStatus());
  Widget("w99", "{edit: while down}");

  // The sweep is held at its hundredth parent, for a second edit.
  auto& order = Lasting<std::vector<std::string>>();
  auto& mutex = Lasting<absl::Mutex>();
  auto& edited = Lasting<absl::Notification>();
  reconciler_.OnReconcile([&](const v1::ReconcileRequest& request) {
    mutex.lock();
    order.emplace_back(json::StringAt(json::Parse(request.parent()).value(),
                                      {"spec", "edit"}));
    const bool hold = order.size() >= 100;
    mutex.unlock();
    if (hold) edited.WaitForNotification();
    return Mirror(request);
  });
  Restart();
  const auto calls = [&] {
    const absl::MutexLock lock(mutex);
    return order;
  };
  EXPECT_TRUE(ComesToMatch(calls, SizeIs(107)));
  Apply(
      "{kind: Widget, metadata: {name: a-new-one, labels: {test: $N}}, spec: "
      "{edit: while sweeping}}");
  EXPECT_TRUE(ComesToMatch(
      [&] {
        return Metric(
            "orchestrator",
            "trimtab_controller_parents{controller=\"" + name_ + "\"");
      },
      Ge(count + 1)));
  edited.Notify();
  EXPECT_TRUE(ComesToMatch(calls, SizeIs(Ge(count + 1))));
  const std::vector<std::string> seen = calls();
  // Workers race, so a parent that is taken first may arrive a little later.
  EXPECT_LT(std::ranges::find(seen, "while down") - seen.begin(), 50);
  EXPECT_LT(std::ranges::find(seen, "while sweeping") - seen.begin(), 160);
  EXPECT_EQ(hung.reconciles(), 2);
  Delete("Controller/$N-hung");
  EXPECT_TRUE(ComesToMatch([&] { return InfoOf(name_ + "-hung").is_null(); },
                           ::testing::IsTrue()));
  over.Notify();
  reconciler_.OnReconcile(Mirror);
}

TEST_F(EngineFaultTest, AMissingRightOrKindStopsOneControllerUntilItIsBack) {
  const std::string rules =
      "[{apiGroups: [test.trimtab.io, late.trimtab.io], resources: ['*'], "
      "verbs: ['*']}";
  Grant("operator", rules + "]", true);
  Declare("{children: [{apiVersion: v1, kind: ConfigMap}]}");
  Widget("w", "{children: [" + Map("a") + "]}");
  const std::string forbidden = "False Forbidden: " + account_.User() +
                                " cannot list configmaps cluster-wide";
  ASSERT_EVENTUALLY(Ready("Controller/$N"), forbidden);
  Grant("operator",
        rules + ", {apiGroups: [''], resources: ['*'], verbs: ['*']}]", true);
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
  Grant("operator", rules + "]", true);
  ASSERT_EVENTUALLY(Ready("Controller/$N"), forbidden);
  const int before = reconciler_.reconciles();
  // Meanwhile another controller works, from the same cache of Widgets.
  const ScriptedReconciler other(name_ + "-other");
  json::Value second = Exported(Get("Controller/$N"));
  json::MergePatch(
      second, Yaml("{metadata: {name: $N-other}, spec: {children: [], parent: "
                   "{labelSelector: other=$N}, reconciler: {address: '" +
                   other.address() + "'}}}"));
  ASSERT_OK(TryApply(second));
  Apply("{kind: Widget, metadata: {name: v, labels: {other: $N}}}");
  ASSERT_EVENTUALLY(Ready("Widget/v"), StartsWith("True"));
  Delete("Controller/$N-other");
  Widget("w", "{}");
  Declare("{children: [{apiVersion: late.trimtab.io/v1, kind: LateOne}]}");
  ASSERT_EVENTUALLY(Ready("Controller/$N"), StartsWith("False KindNotServed"));
  EXPECT_EQ(reconciler_.reconciles(), before);
  Define("LateOne");
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
  EXPECT_TRUE(Exists("ConfigMap/a"));
}

TEST_F(EngineFaultTest, AReplyThatIsCutShortPrunesNothing) {
  const ScriptedReconciler remote("remote",
                                  TheSuite().MakeIdentity(account_).value());
  Proxy link(remote.address());
  Operate("{reconciler: {address: '" + link.address() + "'}}");
  ReadyWidget("w", "{children: [" + Map("a") + ", " + Map("b") + "]}");
  link.CutRepliesAt(100'000);
  Widget("w", "{children: [" +
                  Map("a", "{k: " + std::string(300'000, 'x') + "}") + ", " +
                  Map("b") + "]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"),
                    StartsWith("False ReconcilerUnreachable"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(2));
  link.CutRepliesAt(SIZE_MAX);
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
}

TEST_F(EngineFaultTest, ADeletedControllerFollowsItsPolicyAndDeletesNothing) {
  for (const bool engine_up : {true, false}) {
    SCOPED_TRACE(engine_up);
    Operate("{finalize: true}");
    for (int i = 0; i < 5; ++i)
      ReadyWidget(absl::StrCat("w", i),
                  "{children: [" + Map(absl::StrCat("m", i)) + "]}");
    AwaitRest(name_);
    const int finalizes = reconciler_.finalizes();
    if (!engine_up) Kill("orchestrator");
    Delete("Controller/$N");
    if (!engine_up) Restart();
    ASSERT_EVENTUALLY(
        Ready("Controller/$N"),
        AllOf(StartsWith("False Finalizing"), HasSubstr("and 2 more"),
              HasSubstr("spec.onDelete")));
    Delete("Widget/w0");
    ASSERT_EVENTUALLY(Exists("Widget/w0"), false);
    EXPECT_GT(reconciler_.finalizes(), finalizes);
    Patch("Controller/$N", "{spec: {onDelete: Release}}");
    ASSERT_EVENTUALLY(Exists("Controller/$N"), false);
    EXPECT_THAT(Names("ConfigMap"), SizeIs(4));
    EXPECT_EQ(Field("Widget/w1", "/metadata/finalizers"), "");
  }
}

TEST_F(EngineFaultTest,
       ARestoreInAnyOrderDeletesDuplicatesAndRegeneratesNothing) {
  auto& next = Lasting<std::atomic<int>>(0);
  // A password, under a random name, and a child that is derived from it.
  reconciler_.OnReconcile([&](const v1::ReconcileRequest& request) {
    Reply reply = Mirror(request);
    std::string name = absl::StrCat("password-", ++next);
    for (const std::string& text : request.children()) {
      const json::Value child = json::Parse(text).value();
      if (json::StringAt(child, {"kind"}) == "Secret")
        name = json::StringAt(child, {"metadata", "name"});
    }
    v1::Child& secret = *reply->add_children();
    secret.set_update(v1::Child::UPDATE_CREATE_ONLY);
    secret.set_object(json::Serialize(Yaml(
        absl::StrCat("{apiVersion: v1, kind: Secret, metadata: {name: ", name,
                     "}, stringData: {k: p", next.load(), "}}"))));
    reply->add_children()->set_object(json::Serialize(Yaml(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: uses}, data: {k: " +
        name + "}}")));
    return reply;
  });
  Operate("{finalize: true, allowedNamespaces: [default]}");
  const std::string volume = Map("volume", "{}", "retain: true");
  ReadyWidget("w",
              absl::StrCat("{children: [", Map("a", "{k: v, dropped: later}"),
                           ", ", kFar, ", ", volume, "]}"));
  Patch("ConfigMap/volume", "{data: {precious: data}}");
  const std::string secret = "Secret/" + Names("Secret").at(0);
  const std::vector<std::string> references = {"Controller/$N",
                                               "Widget/w",
                                               "ConfigMap/a",
                                               "ConfigMap/uses",
                                               "ConfigMap/volume",
                                               "ConfigMap/default/$N",
                                               secret};
  const auto state = [&] {
    std::string all = absl::StrCat(Names("Secret").size(), Ready("Widget/w"));
    for (const std::string& each : references) {
      const bool owned =
          Field(each, "/metadata/ownerReferences/0/uid") == Uid("Widget/w");
      absl::StrAppend(&all, "\n", each, Field(each, "/data"),
                      owned ? " owned" : "");
    }
    return all;
  };
  const std::string expected = state();
  std::mt19937 random(Seed());
  for (int round = 0; round < (FullRun() ? 20 : 4); ++round) {
    std::vector<json::Value> backup;
    backup.reserve(references.size());
    for (const std::string& each : references)
      backup.push_back(Exported(Get(each)));
    Kill("orchestrator");
    for (const std::string& each : references | std::views::reverse) {
      Patch(each, "{metadata: {finalizers: null}}");
      Delete(each);
    }
    Restart();
    // The first round takes the worst order: the parent before all its
    // children.
    if (round > 0) std::ranges::shuffle(backup, random);
    const Audit audit;
    for (const json::Value& object : backup) {
      api::Write write = WriteOf(
          api::Write::VERB_CREATE,
          absl::StrCat(json::StringAt(object, {"kind"}), "/",
                       json::StringAt(object, {"metadata", "namespace"}), "/",
                       json::StringAt(object, {"metadata", "name"})));
      write.set_body(json::Serialize(object));
      const absl::Status status = Send(Admin(), write).status();
      ASSERT_TRUE(status.ok() || absl::IsAlreadyExists(status)) << status;
      if (Exists("Controller/$N")) AwaitRest(name_);
      if (round == 0 && &object == &backup[1])
        ASSERT_EVENTUALLY(Ready("Widget/w"),
                          StartsWith("False WaitingForRestore"));
    }
    ASSERT_EVENTUALLY(state(), expected);
    ExpectRest();
    EXPECT_THAT(audit.Writes(), Each(Not(StartsWith("delete"))));
  }
  ReadyWidget("w", absl::StrCat("{children: [", Map("a", "{k: v}"), "]}"));
  EXPECT_EQ(Field("ConfigMap/a", "/data"), R"({"k":"v"})");
}

TEST_F(EngineFaultTest, TheEngineFollowsARestoredEtcd) {
  Operate();
  ReadyWidget("w", "{children: [" + Map("a", "{v: old}") + "]}");
  SaveEtcd();
  tap_.SetHeld("ConfigMap", true);
  ReadyWidget("w",
              "{children: [" + Map("a", "{v: new}") + ", " + Map("b") + "]}");
  RestoreEtcd();
  tap_.SetHeld("ConfigMap", false);
  Widget("w", "{again: true, children: [" + Map("a", "{v: new}") + ", " +
                  Map("b") + "]}");
  ASSERT_EVENTUALLY(Field("ConfigMap/a", "/data/v"), "new");
  ASSERT_EVENTUALLY(Exists("ConfigMap/b"), true);
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
  ExpectRest();
  // Its informers are blind now.
  Kill("kube-controller-manager");
  ASSERT_OK(TheSuite().plane().StartControllerManager());
}

TEST_F(EngineFaultTest, ANamespaceIsNotHeldByRightsThatWentWithIt) {
  reconciler_.OnFinalize([](auto&) { return v1::FinalizeResponse(); });
  Grant("local", "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
  Operate(
      "{finalize: true, watchNamespace: $N, serviceAccount: {name: local}}");
  ReadyWidget("w", "{children: [" + Map("a") + "]}");
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Exists("Widget/w"), false);
  ASSERT_EVENTUALLY(
      Field("Controller/$N", "/status/conditions"),
      AllOf(HasSubstr("Abandoned"), HasSubstr("Widget " + name_ + "/w")));
  ASSERT_EVENTUALLY(Exists("Namespace/$N"), false);
  // With its one namespace gone, it can have no parents left.
  Delete("Controller/$N");
  ASSERT_EVENTUALLY(Exists("Controller/$N"), false);
}

TEST_F(EngineFaultTest, NorWhenOnlyTheRightToWriteWentWithIt) {
  Apply(
      "{kind: Namespace, metadata: {name: $N-app}}\n---\n"
      "{kind: RoleBinding, metadata: {name: b, namespace: $N-app}, subjects: "
      "[{kind: ServiceAccount, namespace: $N, name: operator}],"
      " roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, "
      "name: cluster-admin}}");
  Grant("operator",
        "[{apiGroups: ['*'], resources: ['*'], verbs: [list, watch]}]", true);
  reconciler_.OnFinalize([&](auto&) {
    v1::FinalizeResponse reply;
    reply.set_done(!Exists("RoleBinding/$N-app/b"));
    reply.set_requeue_after_seconds(0.1);
    return reply;
  });
  Operate("{finalize: true}");
  Apply(
      "{kind: Widget, metadata: {name: w, namespace: $N-app, labels: {test: "
      "$N}}}");
  ASSERT_EVENTUALLY(Ready("Widget/$N-app/w"), StartsWith("True"));
  Delete("Namespace/$N-app");
  ASSERT_EVENTUALLY(Exists("Widget/$N-app/w"), false);
  ASSERT_EVENTUALLY(Field("Controller/$N", "/status/conditions"),
                    HasSubstr("Widget " + name_ + "-app/w"));
}

TEST_F(EngineFaultTest, ANamespaceStillWaitsForCleanupThatCanRun) {
  Apply("{kind: Namespace, metadata: {name: $N-app}}");
  reconciler_.OnFinalize([](auto&) {
    v1::FinalizeResponse reply;
    reply.set_requeue_after_seconds(0.5);
    return reply;
  });
  Operate("{finalize: true}");
  Apply(
      "{kind: Widget, metadata: {name: w, namespace: $N-app, labels: {test: "
      "$N}}}");
  ASSERT_EVENTUALLY(Ready("Widget/$N-app/w"), StartsWith("True"));
  Delete("Namespace/$N-app");
  ASSERT_EVENTUALLY(reconciler_.finalizes(), Ge(10));
  EXPECT_THAT(Ready("Widget/$N-app/w"), StartsWith("False Finalizing"));
}

}  // namespace
}  // namespace trimtab::rig
