// The engine's contract, through the orchestrator, with no fault but the
// reconciler's and other clients'.
#include <atomic>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/notification.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Code = absl::StatusCode;
using Reply = absl::StatusOr<v1::ReconcileResponse>;

class EngineTest : public OperatorTest {
 protected:
  static std::string Maps(int count) {
    std::vector<std::string> maps;
    maps.reserve(count);
    for (int i = 0; i < count; ++i) maps.push_back(Map(absl::StrCat("m", i)));
    return absl::StrCat("{children: [", absl::StrJoin(maps, ", "), "]}");
  }
};

TEST_F(EngineTest, OnlyAReplyThatSaysItIsCompleteDeletesAnything) {
  Operate("{reconciler: {timeoutSeconds: 1}}");
  ReadyWidget("w", Maps(10));
  Patch("ConfigMap/m9",
        "{metadata: {annotations: {trimtab.io/retain: 'true'}}}");
  auto& over = Lasting<absl::Notification>();
  const std::vector<std::pair<ScriptedReconciler::ReconcileScript, std::string>>
      answers = {
          {[](auto&) { return absl::InternalError("the disk is full"); },
           "False ReconcilerFailed: the disk is full"},
          {[&](auto&) {
             over.WaitForNotification();
             return absl::InternalError("");
           },
           "False ReconcilerFailed: the reconciler did not answer within 1s"},
          {[](auto&) { return v1::ReconcileResponse(); }, "True"},
          {[](auto&) {
             v1::ReconcileResponse reply;
             reply.set_complete(true);
             reply.add_children()->set_object("{\"kind\":");
             return reply;
           },
           "False InvalidReply: child 1 is not JSON"}};
  int round = 0;
  for (const auto& [script, condition] : answers) {
    reconciler_.OnReconcile(script);
    Widget("w", absl::StrCat("{round: ", ++round, "}"));
    EXPECT_TRUE(
        ComesToMatch([&] { return Ready("Widget/w"); }, StartsWith(condition)));
    EXPECT_THAT(Names("ConfigMap"), SizeIs(10));
  }
  over.Notify();
  Widget("w", "{complete: false, children: [" + Map("m0", "{k: v}") + "]}");
  reconciler_.OnReconcile(Mirror);
  ASSERT_EVENTUALLY(Field("ConfigMap/m0", "/data/k"), "v");
  EXPECT_THAT(Names("ConfigMap"), SizeIs(10));
  ReadyWidget("w",
              "{children: [" + Map("m0", "{}", "update: UPDATE_KEEP") + "]}");
  EXPECT_THAT(Names("ConfigMap"), ElementsAre("m0", "m9"));
  EXPECT_EQ(Field("ConfigMap/m0", "/data/k"), "v");
  ReadyWidget("w", "{}");
  EXPECT_THAT(Names("ConfigMap"), ElementsAre("m9"));
}

TEST_F(EngineTest, AFailureIsToldOnceRetriedWithBackoffAndKeepsTheStatus) {
  Operate();
  ReadyWidget("w",
              "{status: {count: 3}, conditions: [{type: Warm, status: "
              "STATUS_TRUE, reason: Yes_}]}");
  AwaitRest(name_);
  const Audit audit;
  const int before = reconciler_.reconciles();
  reconciler_.OnReconcile([](auto&) { return absl::InternalError("boom"); });
  Patch("Widget/w", "{spec: {edit: 1}}");
  ASSERT_EVENTUALLY(reconciler_.reconciles(), Ge(before + 5));
  EXPECT_THAT(audit.Writes(), ElementsAre("patch widgets/status w 200",
                                          StartsWith("create events")));
  EXPECT_EQ(Field("Widget/w", "/status/count"), "3");
  EXPECT_THAT(Field("Widget/w", "/status/conditions"), HasSubstr("Warm"));
  EXPECT_EQ(json::StringAt(List("Event").at(0), {"message"}), "boom");
  const json::Value info = InfoOf(name_);
  EXPECT_EQ(json::StringAt(info, {"failing"}), "1");
  EXPECT_EQ(json::StringAt(info, {"last_error"}),
            "Widget " + name_ + "/w: boom");
  reconciler_.OnReconcile(Mirror);
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
}

TEST_F(EngineTest, AnInvalidSpecWaitsForAnEdit) {
  reconciler_.OnReconcile(
      [](auto&) { return absl::InvalidArgumentError("size must be even"); });
  Operate();
  Widget("w", "{}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), "False InvalidSpec: size must be even");
  ASSERT_EVENTUALLY(Names("Event"), SizeIs(1));
  AwaitRest(name_);
  EXPECT_EQ(
      json::At(Orchestrate("Explain",
                           Yaml("{controller: $N, namespace: $N, name: w}"))
                   .value(),
               {"next_pass"}),
      "");
}

TEST_F(EngineTest, ABadControllerNamesTheCauseAndDeletesNothing) {
  Operate();
  ReadyWidget("w", Maps(2));
  for (const auto& [spec, condition] : {
           std::pair{
               "{children: [{apiVersion: v1, kind: ConfigMapp}]}",
               "False KindNotServed: the API server does not serve ConfigMapp"},
           {"{serviceAccount: {name: ghost}}", "ghost: it does not exist"},
           {"{serviceAccount: {name: default}}",
            "default cannot list widgets.test.trimtab.io"},
           {"{serviceAccount: {namespace: trimtab-system, name: "
            "trimtab-gateway}}",
            "accounts are protected"},
           {"{parent: {labelSelector: 'a b'}}",
            "False InvalidSpec: spec.parent: label selector"},
       }) {
    Declare(spec);
    ASSERT_EVENTUALLY(Ready("Controller/$N"), HasSubstr(condition));
  }
  Operate();
  Widget("typo",
         "{children: [{object: {apiVersion: v1, kind: Secret, metadata: {name: "
         "s}, dta: {}}}, {object: {apiVersion: v1, kind: ConfigMap, metadata: "
         "{name: s}, dta: {}}}]}");
  ASSERT_EVENTUALLY(Ready("Widget/typo"), StartsWith("False WriteFailed"));
  Operate("{children: []}");
  ASSERT_EVENTUALLY(
      Ready("Widget/w"),
      HasSubstr("ConfigMap in v1 is not among the Controller's spec.children"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(2));
  EXPECT_THAT(TryApply(Yaml("{kind: Controller, metadata: {name: $N}, spec: "
                            "{reconciler: {address: 'http://x'}}}"),
                       "other"),
              Fails(Code::kInvalidArgument, "HOST:PORT"));
}

TEST_F(EngineTest, AReconcilerMustHoldTheCertificateOfTheControllersAccount) {
  const ScriptedReconciler impostor(
      "impostor", TheSuite().MakeIdentity({name_, "other"}).value());
  const ScriptedReconciler real("real",
                                TheSuite().MakeIdentity(account_).value());
  Operate("{reconciler: {address: '" + impostor.address() + "'}}");
  Widget("w", "{}");
  ASSERT_EVENTUALLY(
      Ready("Widget/w"),
      HasSubstr("certificate is not for spiffe://cluster.local/ns/" + name_ +
                "/sa/operator"));
  EXPECT_EQ(impostor.reconciles(), 0);
  Operate("{reconciler: {address: '" + real.address() + "'}}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
}

TEST_F(EngineTest, NamingAnAccountTakesTheRightToImpersonateIt) {
  const std::string rule =
      "{apiGroups: [trimtab.io], resources: [controllers], verbs: ['*']}";
  const auto author = Gateway(TokenOf(Grant("author", "[" + rule + "]", true)));
  Operate();
  const api::Write edit = WriteOf(api::Write::VERB_MERGE_PATCH, "Controller/$N",
                                  "{spec: {adopt: true}}");
  EXPECT_THAT(Send(*author, edit),
              Fails(Code::kPermissionDenied,
                    "may not impersonate the ServiceAccount " + name_));
  ASSERT_OK(Send(*author, WriteOf(api::Write::VERB_MERGE_PATCH, "Controller/$N",
                                  "{metadata: {labels: {a: b}}}")));
  Grant("author",
        "[" + rule +
            ", {apiGroups: [''], resources: [serviceaccounts], resourceNames: "
            "[operator], verbs: [impersonate]}]",
        true);
  ASSERT_EVENTUALLY(Send(*author, edit).status(), absl::OkStatus());
}

TEST_F(EngineTest, NoControllerStartsUntilThatPolicyIsSeenToDeny) {
  const std::string binding =
      "ValidatingAdmissionPolicyBinding/trimtab-impersonation";
  const auto author = Gateway(TokenOf(Grant(
      "author",
      "[{apiGroups: [trimtab.io], resources: [controllers], verbs: ['*']}]",
      true)));
  TheFolder().Stop("orchestrator");
  Declare();
  Patch(binding, "{spec: {validationActions: [Audit]}}");
  ASSERT_EVENTUALLY(
      Send(*author, WriteOf(api::Write::VERB_MERGE_PATCH, "Controller/$N",
                            "{spec: {workers: 2}}"))
          .status(),
      absl::OkStatus());
  Widget("w", "{}");
  StartService({"orchestrator"});
  ASSERT_EVENTUALLY(Ready("Controller/$N"),
                    StartsWith("False PolicyNotEnforced"));
  EXPECT_EQ(reconciler_.reconciles(), 0);
  Patch(binding, "{spec: {validationActions: [Deny]}}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
}

TEST_F(EngineTest, StopStartTriggerAndDeleteTouchNoChild) {
  Operate();
  ReadyWidget("w", Maps(1));
  EXPECT_EQ(json::StringAt(InfoOf(name_), {"state"}), "STATE_RUNNING");
  EXPECT_TRUE(json::BoolAt(InfoOf("controllers"), {"built_in"}));
  AwaitRest(name_);
  const int before = reconciler_.reconciles();
  ASSERT_OK(
      Orchestrate("Trigger", Yaml("{controller: $N, namespace: $N, name: w}")));
  ASSERT_EVENTUALLY(reconciler_.reconciles(), before + 1);
  EXPECT_THAT(
      Orchestrate("Trigger", Yaml("{controller: $N, namespace: $N, name: x}")),
      Fails(Code::kNotFound, "no Widget"));
  EXPECT_THAT(Orchestrate("StopController", Yaml("{name: controllers}")),
              Fails(Code::kFailedPrecondition, "--controllers"));

  ASSERT_OK(Orchestrate("StopController", Yaml("{name: $N}")));
  ASSERT_EVENTUALLY(json::Serialize(InfoOf(name_)), HasSubstr("STATE_STOPPED"));
  Widget("w", Maps(2));
  ASSERT_OK(Orchestrate("StartController", Yaml("{name: $N}")));
  ASSERT_EVENTUALLY(Names("ConfigMap"), SizeIs(2));
  Delete("Controller/$N");
  ASSERT_EVENTUALLY(InfoOf(name_).is_null(), true);
  EXPECT_THAT(Names("ConfigMap"), SizeIs(2));
}

TEST_F(EngineTest, APausedParentIsLeftAloneAndSaysSo) {
  Operate();
  ReadyWidget("w", Maps(1));
  Patch("Widget/w",
        "{metadata: {annotations: {trimtab.io/paused: 'true'}}, spec: "
        "{children: []}}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("Unknown Paused"));
  ExpectRest();
  EXPECT_THAT(Names("ConfigMap"), SizeIs(1));
  Patch("Widget/w", "{metadata: {annotations: null}}");
  ASSERT_EVENTUALLY(Names("ConfigMap"), IsEmpty());
}

TEST_F(EngineTest, StatusConditionsAndEventsFollowTheReplyAndOthersStay) {
  Operate();
  ReadyWidget(
      "w",
      "{status: {count: 1, old: x}, events: [{reason: Born, message: hello}]}");
  Patch("Widget/w", "{status: {theirs: kept}}", "status");
  Widget(
      "w",
      "{status: {count: 2, ratio: 1.0}, events: [{reason: Grown}], conditions: "
      "[{type: Ready, status: STATUS_FALSE, reason: Warming, message: soon}]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), "False Warming: soon");
  EXPECT_THAT(Field("Widget/w", "/status"),
              AllOf(HasSubstr("\"count\":2"), HasSubstr("kept"),
                    Not(HasSubstr("old"))));
  ExpectRest();
  EXPECT_THAT(Names("Event"), SizeIs(2));
  Widget("w", "{status: {count: many}}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), AllOf(StartsWith("False WriteFailed"),
                                             HasSubstr("status.count")));
}

TEST_F(EngineTest, TimersCallAgain) {
  Operate();
  ReadyWidget("w", "{requeueAfterSeconds: 0.05}");
  ASSERT_EVENTUALLY(reconciler_.reconciles(), Ge(6));
  ReadyWidget("w", "{}");
  Operate("{resyncSeconds: 1}");
  AwaitRest(name_);
  const int before = reconciler_.reconciles();
  ASSERT_EVENTUALLY(reconciler_.reconciles(), Ge(before + 2));
}

TEST_F(EngineTest, RelatedObjectsAreSuppliedWatchedAndKeptToTheNamespace) {
  reconciler_.OnReconcile([](const v1::ReconcileRequest& request) {
    Reply reply = Mirror(request);
    std::vector<std::string> seen;
    for (const v1::Related& related : request.related()) {
      for (const std::string& text : related.objects())
        seen.emplace_back(
            json::StringAt(json::Parse(text).value(), {"spec", "say"}));
    }
    reply->set_status(
        json::Serialize(json::Object{{"seen", absl::StrJoin(seen, ",")}}));
    return reply;
  });
  Operate("{related: [{apiVersion: test.trimtab.io/v1, kind: Gadget}]}");
  const std::string gadget = "apiVersion: test.trimtab.io/v1, kind: Gadget";
  Apply(
      "{kind: Gadget, metadata: {name: a}, spec: {say: one}}\n---\n"
      "{kind: Gadget, metadata: {name: $N, namespace: default, labels: {pick: "
      "me}}, spec: {say: far}}");
  const Audit audit;
  ReadyWidget("w", "{needs: [{" + gadget + ", name: a}, {" + gadget +
                       ", labelSelector: pick=me}]}");
  ASSERT_EVENTUALLY(Field("Widget/w", "/status/seen"), "one");
  Apply(
      "{kind: Gadget, metadata: {name: b, labels: {pick: me}}, spec: {say: "
      "two}}");
  ASSERT_EVENTUALLY(Field("Widget/w", "/status/seen"), "one,two");
  Delete("Gadget/a");
  Patch("Gadget/b", "{metadata: {labels: null}}");
  ASSERT_EVENTUALLY(Field("Widget/w", "/status/seen"), "");
  Widget("w", "{needs: [{" + gadget + ", namespace: default}]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("spec.allowedNamespaces"));
  Widget("w", "{needs: [{apiVersion: v1, kind: Secret}]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("spec.related"));
}

TEST_F(EngineTest, AReplyWithUnansweredNeedsIsNotActedOn) {
  Operate("{related: [{apiVersion: v1, kind: Secret}]}");
  ReadyWidget("w", Maps(1));
  auto& count = Lasting<std::atomic<int>>(0);
  reconciler_.OnReconcile([&](const v1::ReconcileRequest& request) {
    Reply reply = Mirror(request);
    if (!reply->needs().empty())
      reply->mutable_needs(0)->set_name(absl::StrCat("s", ++count));
    return reply;
  });
  Widget("w", "{needs: [{apiVersion: v1, kind: Secret}]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("after 8 rounds"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(1));
}

TEST_F(EngineTest, OddChildrenComeToRestAndAreStillRepaired) {
  Operate(
      R"({children: [{apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: Service}, {apiVersion: apps/v1, kind: Deployment},
      {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}, {apiVersion: test.trimtab.io/v1, kind: Gadget}]})");
  ReadyWidget("w", R"({children: [
    {object: {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {}, finalizers: []}, stringData: {k: v}}},
    {object: {apiVersion: v1, kind: Service, metadata: {name: s}, status: {loadBalancer: {}},
              spec: {externalIPs: [], ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}}},
    {object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, subjects: [],
              roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}},
    {object: {apiVersion: test.trimtab.io/v1, kind: Gadget, metadata: {name: g}, spec: {a: {}, b: [], c: {d: []}, e: 1.5}}},
    {object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {strategy: {}, paused: false,
      selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {volumes: [], containers: [
        {name: c, image: i, args: [], resources: {limits: {cpu: 1000m}}, env: [{name: A, value: ''}, {name: B, value: $(A)}]}]}}}}}]})");
  ExpectRest();
  Patch("Secret/s", "{data: {k: eA==}}");
  ASSERT_EVENTUALLY(Field("Secret/s", "/data/k"), "dg==");
  Patch("RoleBinding/b", "{subjects: [{kind: User, name: mallory}]}");
  ASSERT_EVENTUALLY(Field("RoleBinding/b", "/subjects"), "");
  const std::string env = "/spec/template/spec/containers/0/env";
  ASSERT_OK(Send(Admin(), WriteOf(api::Write::VERB_JSON_PATCH, "Deployment/d",
                                  "[{op: move, from: " + env +
                                      "/1, path: " + env + "/0}]")));
  ASSERT_EVENTUALLY(Field("Deployment/d", env + "/0/name"), "A");
  Patch("Gadget/g", "{spec: {a: {theirs: 1}, b: [1]}}");
  ASSERT_EVENTUALLY(Field("Gadget/g", "/spec/b"), "[]");
  EXPECT_EQ(Field("Gadget/g", "/spec/a/theirs"), "1");
  ExpectRest();
}

TEST_F(EngineTest, AReconcilerThatNeverSettlesIsSlowedDown) {
  auto& count = Lasting<std::atomic<int>>(0);
  reconciler_.OnReconcile([&](const v1::ReconcileRequest&) {
    v1::ReconcileResponse reply;
    reply.add_children()->set_object(absl::StrCat(
        R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"m"},"data":{"n":")",
        ++count, "\"}}"));
    return reply;
  });
  Operate();
  Widget("w", "{}");
  ASSERT_EVENTUALLY(count.load(), Ge(14));
  const absl::Time start = os::Monotonic();
  const int seen = count;
  ASSERT_EVENTUALLY(count.load(), Ge(seen + 2));
  EXPECT_GT(os::Monotonic() - start, absl::Milliseconds(500));
}

TEST_F(EngineTest, AnObjectThatIsNotOursIsNeitherTakenNorPruned) {
  Operate();
  Apply("{kind: ConfigMap, metadata: {name: taken}, data: {k: theirs}}");
  Widget("w", "{children: [" + Map("taken", "{k: ours}") + ", " + Map("free") +
                  "]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), AllOf(StartsWith("False ChildConflict"),
                                             HasSubstr("spec.adopt")));
  Widget("v", "{children: [" + Map("free") + "]}");
  ASSERT_EVENTUALLY(Ready("Widget/v"), HasSubstr("free belongs to Widget w"));
  ExpectRest();
  json::Value copy = Get("ConfigMap/free");
  json::MergePatch(copy, Yaml("{metadata: {name: copy, uid: null, "
                              "resourceVersion: null, managedFields: null}}"));
  ASSERT_OK(TryApply(copy));
  Delete("Widget/v");
  ReadyWidget("w", "{}");
  AwaitRest(name_);
  EXPECT_THAT(Names("ConfigMap"), ElementsAre("copy", "taken"));
  EXPECT_EQ(Field("ConfigMap/taken", "/data/k"), "theirs");
}

TEST_F(EngineTest, FinalizeComesBeforeTheParentGoesAndMaySayNotYet) {
  auto& unguarded = Lasting<std::atomic<bool>>(false);
  reconciler_.OnReconcile([&](const v1::ReconcileRequest& request) {
    if (!absl::StrContains(request.parent(), "trimtab.io/" + name_))
      unguarded = true;
    return Mirror(request);
  });
  auto& done = Lasting<std::atomic<bool>>(false);
  reconciler_.OnFinalize([&](const v1::FinalizeRequest& request) {
    v1::FinalizeResponse reply;
    reply.set_done(done && request.children_size() == 1);
    reply.set_message("the bucket is not empty");
    reply.set_requeue_after_seconds(0.05);
    return reply;
  });
  Operate("{finalize: true}");
  ReadyWidget("w", Maps(1));
  Delete("Widget/w");
  ASSERT_EVENTUALLY(Ready("Widget/w"),
                    "False Finalizing: the bucket is not empty");
  EXPECT_THAT(Names("ConfigMap"), SizeIs(1));
  done = true;
  ASSERT_EVENTUALLY(Exists("Widget/w"), false);
  EXPECT_THAT(Names("ConfigMap"), IsEmpty());
  EXPECT_FALSE(unguarded);
}

TEST_F(EngineTest, NoSecretsValueReachesAStatusAnEventOrALog) {
  Operate();
  const std::string secret =
      "{children: [{object: {apiVersion: v1, kind: Secret, metadata: {name: "
      "s}, stringData: {k: hunter2hunter2}}}]";
  ReadyWidget("w", secret + "}");
  reconciler_.OnReconcile([](auto&) {
    return absl::InternalError("cannot log in with hunter2hunter2");
  });
  Widget("w", secret + ", edit: 1}");
  ASSERT_EVENTUALLY(Ready("Widget/w"),
                    "False ReconcilerFailed: cannot log in with [secret]");
  ASSERT_EVENTUALLY(Names("Event"), SizeIs(1));
  for (const std::string& text :
       {json::Serialize(List("Event")[0]), json::Serialize(InfoOf(name_)),
        TheFolder().Log("orchestrator"), TheFolder().Log("gateway")}) {
    EXPECT_THAT(text, Not(HasSubstr("hunter2")));
  }
}

TEST_F(EngineTest, ParentsMayBeClusterScopedBuiltInOrOddlyNamed) {
  Operate();
  const std::string long_name(200, 'w');
  ReadyWidget(long_name, Maps(1));
  Delete("ConfigMap/m0");
  ASSERT_EVENTUALLY(Exists("ConfigMap/m0"), true);
  Delete("Controller/$N");

  reconciler_.OnReconcile([](auto&) {
    v1::ReconcileResponse reply;
    reply.add_children()->set_object(
        R"({"apiVersion":"v1","kind":"Secret","metadata":{"name":"for-namespace"}})");
    return reply;
  });
  Operate("{parent: {apiVersion: v1, kind: Namespace}, readyCondition: ''}");
  Patch("Namespace/$N", "{metadata: {labels: {test: $N}}}");
  ASSERT_EVENTUALLY(
      Field("Secret/for-namespace", "/metadata/ownerReferences/0/kind"),
      "Namespace");
  ExpectRest();
  EXPECT_EQ(Field("Namespace/$N", "/status/conditions"), "");
}

}  // namespace
}  // namespace trimtab::rig
