// Child policies, adoption, reach, patches and the prune brake.
#include <atomic>
#include <thread>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kGadget[] = "apiVersion: test.trimtab.io/v1, kind: Gadget";
constexpr char kPlanet[] = "apiVersion: test.trimtab.io/v1, kind: Planet";

using ChildrenTest = OperatorTest;

TEST_F(ChildrenTest, ACreateOnlyChildKeepsItsFirstContent) {
  Operate();
  const auto with = [&](const char* password) {
    return "{children: [" +
           Map("m", absl::StrCat("{password: ", password, "}"),
               "update: UPDATE_CREATE_ONLY") +
           "]}";
  };
  ReadyWidget("w", with("first"));
  ReadyWidget("w", with("second"));
  Patch("ConfigMap/m", "{metadata: {labels: null}}");
  ASSERT_EVENTUALLY(Names("ConfigMap", "trimtab.io/parent=w"), SizeIs(1));
  ExpectRest();
  EXPECT_EQ(Field("ConfigMap/m", "/data/password"), "first");
}

TEST_F(ChildrenTest, RecreateReplacesForAnImmutableFieldButNotForATypo) {
  Operate();
  const auto with = [](const char* data, const char* update) {
    return absl::StrCat("{children: [{update: ", update,
                        ", object: {apiVersion: v1, kind: ConfigMap, metadata: "
                        "{name: m}, immutable: true, data: ",
                        data, "}}]}");
  };
  ReadyWidget("w", with("{k: one}", "UPDATE_UNSPECIFIED"));
  const std::string uid = Uid("ConfigMap/m");
  Widget("w", with("{k: two}", "UPDATE_UNSPECIFIED"));
  ASSERT_EVENTUALLY(Ready("Widget/w"), AllOf(StartsWith("False WriteFailed"),
                                             HasSubstr("immutable")));
  Widget("w", with("{bad key: two}", "UPDATE_RECREATE"));
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("bad key"));
  EXPECT_EQ(Uid("ConfigMap/m"), uid);
  ReadyWidget("w", with("{k: two}", "UPDATE_RECREATE"));
  EXPECT_EQ(Field("ConfigMap/m", "/data/k"), "two");

  // Nor for a policy that freezes updates.
  Apply(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $N}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], resourceNames: [frozen], operations: [UPDATE]}]
  validations: [{expression: 'false', message: change freeze}]
---
{kind: ValidatingAdmissionPolicyBinding, metadata: {name: $N}, spec: {policyName: $N, validationActions: [Deny]}}
)");
  ReadyWidget("w", "{children: [" +
                       Map("frozen", "{k: one}", "update: UPDATE_RECREATE") +
                       "]}");
  ASSERT_EVENTUALLY(Send(Admin(), WriteOf(api::Write::VERB_MERGE_PATCH,
                                          "ConfigMap/frozen", "{}"))
                        .ok(),
                    false);
  Widget("w", "{children: [" +
                  Map("frozen", "{k: two}", "update: UPDATE_RECREATE") + "]}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("change freeze"));
  EXPECT_EQ(Field("ConfigMap/frozen", "/data/k"), "one");
}

TEST_F(ChildrenTest, ARetainedChildOutlivesPruningAndItsParentAndIsFoundAgain) {
  Operate();
  ReadyWidget("w", "{children: [" + Map("kept") + ", " + Map("other") + "]}");
  const std::string uid = Uid("ConfigMap/kept");
  ReadyWidget("w", "{children: [" + Map("kept", "{}", "retain: true") + ", " +
                       Map("other") + "]}");
  ReadyWidget("w", "{children: [" + Map("other") + "]}");
  Delete("Widget/w");
  ASSERT_EVENTUALLY(Names("ConfigMap"), ElementsAre("kept"));
  ReadyWidget("w",
              "{children: [" + Map("kept", "{k: v}", "retain: true") + "]}");
  EXPECT_EQ(Uid("ConfigMap/kept"), uid);
  EXPECT_EQ(Field("ConfigMap/kept", "/data/k"), "v");
}

TEST_F(ChildrenTest, AChildWaitsForAnotherToBeReady) {
  Operate(absl::StrCat("{children: [{apiVersion: v1, kind: ConfigMap}, {",
                       kGadget, "}]}"));
  const auto with = [&](const char* version) {
    return absl::StrCat("{children: [{object: {", kGadget,
                        ", metadata: {name: db}, spec: {v: ", version, "}}}, ",
                        Map("app", absl::StrCat("{v: ", version, "}"),
                            absl::StrCat("after: [{", kGadget, ", name: db}]")),
                        "]}");
  };
  int generation = 0;
  std::string before;
  for (const char* version : {"one", "two"}) {
    Widget("w", with(version));
    ASSERT_EVENTUALLY(
        Ready("Widget/w"),
        absl::StrCat("False WaitingForChildren: ConfigMap ", name_,
                     "/app waits for Gadget ", name_, "/db"));
    ExpectRest();
    EXPECT_EQ(Field("ConfigMap/app", "/data/v"),
              std::exchange(before, version));
    Patch("Gadget/db",
          absl::StrCat("{status: {conditions: [{type: Ready, status: 'True', "
                       "observedGeneration: ",
                       ++generation, "}]}}"),
          "status");
    ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
    EXPECT_EQ(Field("ConfigMap/app", "/data/v"), version);
  }
}

TEST_F(ChildrenTest,
       ARemovedFieldGoesEvenFromAnAdoptedChildAndOthersFieldsStay) {
  const auto deployment = [](const char* labels, const char* env) {
    return absl::StrCat(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, labels: ",
        labels,
        "}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: "
        "{labels: {a: b}}, spec: {containers: [",
        env, "]}}}}");
  };
  const std::string full =
      deployment("{gone: soon, stays: x}",
                 "{name: c, image: i, workingDir: /w, env: [{name: A}, {name: "
                 "B}]}, {name: side, image: i, ports: [{containerPort: 1}]}");
  Create(full);
  Patch("Deployment/d",
        "{metadata: {labels: {theirs: x}}, spec: {replicas: 4}}");
  const std::string uid = Uid("Deployment/d");
  Operate("{adopt: true, children: [{apiVersion: apps/v1, kind: Deployment}]}");
  ReadyWidget("w", "{children: [{object: " + full + "}]}");
  ReadyWidget("w", "{children: [{object: " +
                       deployment("{stays: x}",
                                  "{name: c, image: i, env: [{name: A}]}") +
                       "}]}");
  ExpectRest();
  EXPECT_EQ(Uid("Deployment/d"), uid);
  EXPECT_THAT(
      Field("Deployment/d", "/metadata/labels"),
      AllOf(HasSubstr("theirs"), HasSubstr("stays"), Not(HasSubstr("gone"))));
  EXPECT_THAT(Field("Deployment/d", "/spec/template/spec/containers"),
              AllOf(HasSubstr(R"([{"name":"A"}])"),
                    Not(HasSubstr("workingDir")), Not(HasSubstr("side"))));
  EXPECT_EQ(Field("Deployment/d", "/spec/replicas"), "4");
}

TEST_F(ChildrenTest, ChildrenElsewhereNeedLeaveAndGoByFinalizer) {
  const std::string kinds = absl::StrCat(
      "children: [{apiVersion: v1, kind: ConfigMap}, {", kPlanet, "}]");
  const std::string far =
      "{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: $N, "
      "namespace: default}}}";
  const std::string spec = absl::StrCat("{children: [", far, ", {object: {",
                                        kPlanet, ", metadata: {name: $N}}}]}");
  Operate("{" + kinds + "}");
  Widget("w", spec);
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("spec.allowedNamespaces"));
  Operate("{allowedNamespaces: [default], allowClusterScoped: true, " + kinds +
          "}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), StartsWith("True"));
  EXPECT_EQ(Field("Planet/$N", "/metadata/ownerReferences"), "");
  Delete("Planet/$N");
  ASSERT_EVENTUALLY(Exists("Planet/$N"), true);

  json::Value copy = Exported(Get("ConfigMap/default/$N"));
  json::Ensure(copy, {"metadata", "namespace"}) = name_;
  ASSERT_OK(TryApply(copy));
  ReadyWidget("w", "{}");
  EXPECT_TRUE(Exists("ConfigMap/$N")) << "a copy was taken for the child";
  ASSERT_EVENTUALLY(Field("Widget/w", "/metadata/finalizers"), "");
  ReadyWidget("w", spec);
  Delete("Widget/w");
  ASSERT_EVENTUALLY(Exists("Widget/w"), false);
  EXPECT_FALSE(Exists("Planet/$N") || Exists("ConfigMap/default/$N"));

  ReadyWidget("w", spec);
  api::Write orphan = WriteOf(api::Write::VERB_DELETE, "Widget/w");
  orphan.set_propagation(api::Write::PROPAGATION_ORPHAN);
  ASSERT_OK(Send(Admin(), orphan));
  ASSERT_EVENTUALLY(Exists("Widget/w"), false);
  EXPECT_TRUE(Exists("Planet/$N") && Exists("ConfigMap/default/$N"));
}

TEST_F(ChildrenTest, AClusterScopedParentOwnsChildrenInAllowedNamespaces) {
  Operate("{parent: {kind: Planet}, allowedNamespaces: [$N]}");
  Apply(
      "{kind: Planet, metadata: {name: $N, labels: {test: $N}}, spec: "
      "{children: ["
      "{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: m, "
      "namespace: $N}}}]}}");
  ASSERT_EVENTUALLY(Ready("Planet/$N"), StartsWith("True"));
  Delete("ConfigMap/m");
  ASSERT_EVENTUALLY(Field("ConfigMap/m", "/metadata/ownerReferences/0/kind"),
                    "Planet");
  EXPECT_EQ(Field("Planet/$N", "/metadata/finalizers"), "");
  Delete("Planet/$N");
  ASSERT_EVENTUALLY(Names("ConfigMap"), IsEmpty());
}

TEST_F(ChildrenTest,
       AKindChosenAtRunTimeIsRecordedFirstAndPrunedAfterARestart) {
  Operate("{children: [], anyChildKind: true}");
  const Audit audit;
  ReadyWidget("w", absl::StrCat("{children: [{object: {", kGadget,
                                ", metadata: {name: g}}}]}"));
  EXPECT_THAT(audit.Writes(),
              ElementsAre("patch widgets w 200", "patch gadgets g 201",
                          "patch widgets/status w 200"));
  Kill("orchestrator");
  Widget("w", "{}");
  StartService({"orchestrator"});
  ASSERT_EVENTUALLY(Names("Gadget"), IsEmpty());
}

TEST_F(ChildrenTest, ARelatedObjectIsPatchedOnlyWhenThatChangesIt) {
  Operate(absl::StrCat("{related: [{", kGadget, "}]}"));
  Apply("{kind: Gadget, metadata: {name: g}, spec: {theirs: 1}}");
  const std::string patch =
      absl::StrCat("patches: [{target: {", kGadget,
                   ", name: g}, mergePatch: {spec: {ours: 2}}}]");
  Widget("w", "{" + patch + "}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("names no related object"));
  ReadyWidget("w",
              absl::StrCat("{needs: [{", kGadget, ", name: g}], ", patch, "}"));
  ExpectRest();
  Patch("Gadget/g", "{spec: {ours: null}}");
  ASSERT_EVENTUALLY(Field("Gadget/g", "/spec"), R"({"ours":2,"theirs":1})");
  EXPECT_EQ(Field("Gadget/g", "/metadata/ownerReferences"), "");
}

TEST_F(ChildrenTest, AParentCanBeMarkedBeforeAnythingIsTold) {
  Operate();
  const auto patch = [](const std::string& body) {
    return "patches: [{target: {apiVersion: test.trimtab.io/v1, kind: Widget, "
           "name: w}, mergePatch: " +
           body + "}]";
  };
  const std::string mark = patch("{metadata: {annotations: {a: b}}}");
  Widget("w", "{pending: true, " + mark + "}");
  ASSERT_EVENTUALLY(Field("Widget/w", "/metadata/annotations/a"), "b");
  ExpectRest();
  EXPECT_EQ(Field("Widget/w", "/status"), "");
  const Audit audit;
  ReadyWidget("w", "{" + patch("{metadata: {annotations: {a: c}}}") + "}");
  EXPECT_THAT(audit.Writes(),
              ::testing::ElementsAre("patch widgets w 200",
                                     "patch widgets/status w 200"));
  Widget("w", "{pending: true, " + patch("{spec: {a: b}}") + "}");
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("only the parent's metadata"));
}

TEST_F(ChildrenTest, APatchWakesOtherParentsThatNeedItsTarget) {
  reconciler_.OnReconcile([](const v1::ReconcileRequest& request) {
    auto reply = Mirror(request);
    if (!request.related().empty()) {
      reply->set_status(json::Serialize(json::At(
          json::Parse(request.related(0).objects(0)).value(), {"spec"})));
    }
    return reply;
  });
  Operate(absl::StrCat("{related: [{", kGadget, "}]}"));
  Apply("{kind: Gadget, metadata: {name: g}, spec: {count: 0}}");
  const std::string need = absl::StrCat("needs: [{", kGadget, ", name: g}]");
  ReadyWidget("reader", "{" + need + "}");
  // The patch's result and its event race.
  for (int i = 1; i <= 9; ++i) {
    ReadyWidget(
        "writer",
        absl::StrCat("{", need, ", patches: [{target: {", kGadget,
                     ", name: g}, mergePatch: {spec: {count: ", i, "}}}]}"));
    ASSERT_EVENTUALLY(Field("Widget/reader", "/status/count"), absl::StrCat(i));
  }
}

TEST_F(ChildrenTest, TheBrakeHoldsMassPruningAcrossRestartsUntilItIsReleased) {
  const std::string limits = "{workers: 1, pruneBrake: {minimum: 4, percent: ";
  Operate(limits + "25}}");
  for (int i = 0; i < 10; ++i) {
    ReadyWidget(absl::StrCat("w", i), "{children: [" +
                                          Map(absl::StrCat("a", i)) + ", " +
                                          Map(absl::StrCat("b", i)) + "]}");
  }
  const auto forgetful = [](auto&) {
    v1::ReconcileResponse reply;
    reply.set_complete(true);
    return reply;
  };
  AwaitRest(name_);
  reconciler_.OnReconcile(forgetful);
  AwaitRest(name_);
  ASSERT_EVENTUALLY(Ready("Controller/$N"), StartsWith("False PruneBraked"));
  EXPECT_THAT(Ready("Widget/w9"), StartsWith("False PruneBraked"));
  const Audit audit;
  Kill("orchestrator");
  StartService({"orchestrator"});
  AwaitRest(name_);
  EXPECT_THAT(audit.Writes(), IsEmpty());
  EXPECT_THAT(Names("ConfigMap"), SizeIs(16));

  reconciler_.OnReconcile(Mirror);
  AwaitRest(name_);
  ASSERT_EVENTUALLY(Ready("Controller/$N"), StartsWith("True"));
  reconciler_.OnReconcile(forgetful);
  AwaitRest(name_);
  ASSERT_EVENTUALLY(Ready("Controller/$N"), StartsWith("False PruneBraked"));
  Operate(limits + "100}}");
  ASSERT_EVENTUALLY(Names("ConfigMap"), IsEmpty());
}

TEST_F(ChildrenTest,
       LargeRepliesAndIntegersSurviveAndAnOversizedOnePrunesNothing) {
  auto& count = Lasting<std::atomic<int>>(300);
  auto& size = Lasting<std::atomic<size_t>>(42'000);
  reconciler_.OnReconcile([&](auto&) {
    v1::ReconcileResponse reply;
    reply.set_complete(true);
    for (int i = 0; i < count; ++i) {
      reply.add_children()->set_object(absl::StrCat(
          R"({"apiVersion":"test.trimtab.io/v1","kind":"Gadget","metadata":{"name":"g)",
          i, R"("},"spec":{"n":9007199254740993,"unknown":")",
          std::string(size, 'x'), "\"}}"));
    }
    return reply;
  });
  Operate(absl::StrCat("{pruneBrake: {percent: 100}, children: [{", kGadget,
                       "}]}"));
  ReadyWidget("w", "{}");
  EXPECT_EQ(Field("Gadget/g299", "/spec/n"), "9007199254740993");
  EXPECT_EQ(Field("Gadget/g299", "/spec/unknown").size(), size);
  ExpectRest();
  count = 33;
  size = 2 << 20;
  Widget("w", "{edit: 1}");
  ASSERT_EVENTUALLY(Ready("Widget/w"),
                    AllOf(StartsWith("False ReconcilerFailed"),
                          HasSubstr("larger than max")));
  EXPECT_TRUE(Exists("Gadget/g299"));
}

TEST_F(ChildrenTest, OurFinalizerNeverTramplesAnothers) {
  constexpr int kCount = 200;
  Operate("{finalize: true}");
  ApplyMany(kCount, [&](int i) {
    json::Value widget = MakeWidget(absl::StrCat("w", i), "{}");
    json::Ensure(widget, {"metadata", "finalizers"}) =
        json::Array{"example.com/first"};
    return widget;
  });
  // The other client swaps its entry while ours is added, and again while ours
  // is removed.
  const auto swap = [&](const std::string& to) {
    ApplyMany(kCount, [&](int i) {
      json::Value widget = MakeWidget(absl::StrCat("w", i), "{}");
      json::Ensure(widget, {"metadata", "finalizers"}) =
          json::Parse(to).value();
      return widget;
    });
  };
  const auto lists = [&] {
    std::vector<std::string> all;
    for (const json::Value& it : List("Widget"))
      all.push_back(json::Serialize(json::At(it, {"metadata", "finalizers"})));
    return all;
  };
  swap(R"(["example.com/second","example.com/third"])");
  ASSERT_EVENTUALLY(lists(), Each(HasSubstr("trimtab.io/")));
  EXPECT_THAT(lists(), Each(AllOf(Not(HasSubstr("first")), HasSubstr("second"),
                                  HasSubstr("third"))));
  std::jthread deleter([&] {
    for (int i = 0; i < kCount; ++i) Delete(absl::StrCat("Widget/w", i));
  });
  swap(R"(["example.com/third"])");
  deleter.join();
  ASSERT_EVENTUALLY(lists(),
                    AllOf(SizeIs(kCount), Each(R"(["example.com/third"])")));
}

TEST_F(ChildrenTest, CleanupRunsWithoutItsInputAndNamesWhatItWaitsFor) {
  auto& inputs = Lasting<std::atomic<int>>(-1);
  reconciler_.OnFinalize([&](const v1::FinalizeRequest& request) {
    v1::FinalizeResponse reply;
    reply.set_done(true);
    v1::Need& need = *reply.add_needs();
    need.set_api_version("test.trimtab.io/v1");
    need.set_kind("Gadget");
    need.set_name("input");
    if (request.related_size() == 1) inputs = request.related(0).objects_size();
    return reply;
  });
  Operate(absl::StrCat("{finalize: true, related: [{", kGadget, "}]}"));
  Apply("{kind: Gadget, metadata: {name: input}}");
  ReadyWidget(
      "w", absl::StrCat("{needs: [{", kGadget, ", name: input}], children: [",
                        Map("m"), "]}"));
  Patch("ConfigMap/m", "{metadata: {finalizers: [example.com/hold]}}");
  AwaitRest(name_);
  const int passes = reconciler_.reconciles();
  Delete("Gadget/input");
  ASSERT_EVENTUALLY(reconciler_.reconciles(), Ge(passes + 1));
  Delete("Widget/w");
  ASSERT_EVENTUALLY(Ready("Widget/w"),
                    "False Finalizing: ConfigMap " + name_ +
                        "/m is being deleted (held by example.com/hold)");
  EXPECT_EQ(inputs, 0);
  ExpectRest();
  Patch("ConfigMap/m", "{metadata: {finalizers: null}}");
  ASSERT_EVENTUALLY(Exists("Widget/w"), false);
}

TEST_F(ChildrenTest, ADelegateWritesThemWithARoleInItsOwnNamespaceAlone) {
  Operate("{delegates: true, children: [{apiVersion: v1, kind: ConfigMap}]}");
  Grant("tenant", "[{apiGroups: [''], resources: [configmaps], verbs: ['*']}]");
  const auto spec = [](const std::string& account) {
    return absl::StrCat("{children: [", Map("a"), "], account: ", account, "}");
  };
  Widget("w", spec("null"));
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("Delegate named none"));
  Widget("w", spec("{namespace: default, name: default}"));
  ASSERT_EVENTUALLY(Ready("Widget/w"), HasSubstr("in the parent's namespace"));
  const Audit audit;
  ReadyWidget("w", spec("{namespace: $N, name: tenant}"));
  EXPECT_THAT(audit.Writers(),
              ::testing::Contains(HasSubstr(":tenant")).Times(1));
  Delete("ConfigMap/a");
  ASSERT_EVENTUALLY(Exists("ConfigMap/a"), true);
  ExpectRest();

  const auto author = Gateway(TokenOf(Grant("author", R"([
      {apiGroups: [trimtab.io], resources: [controllers], verbs: [patch]},
      {apiGroups: [''], resources: [serviceaccounts], resourceNames: [operator], verbs: [impersonate]}])",
                                            true)));
  EXPECT_THAT(
      Send(*author, WriteOf(api::Write::VERB_MERGE_PATCH, "Controller/$N",
                            "{spec: {workers: 1}}")),
      Fails(absl::StatusCode::kPermissionDenied, "every ServiceAccount"));
}

TEST_F(ChildrenTest, AProtectedChildOutlastsItsDeletionUntilItIsLetGo) {
  Operate(
      "{children: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: "
      "rbac.authorization.k8s.io/v1, kind: ClusterRole}]}");
  const auto want = [&](const std::string& value, const std::string& policy) {
    Widget("w",
           absl::StrCat("{children: [", Map("a", "{k: " + value + "}", policy),
                        ", ", Map("b", "{}", "protect: true"), "]}"));
  };
  want("one", "protect: true");
  ASSERT_EVENTUALLY(Ready("Widget/w"), ::testing::StartsWith("True"));
  const std::string uid = Uid("ConfigMap/a");
  Delete("ConfigMap/a");
  want("two", "protect: true");
  ASSERT_EVENTUALLY(Uid("ConfigMap/a") + Field("ConfigMap/a", "/data/k"),
                    uid + "two");
  ExpectRest();
  want("two", "protect: true, update: UPDATE_RECREATE");
  ASSERT_EVENTUALLY(Ready("Widget/w"),
                    ::testing::HasSubstr("both protected and recreated"));
  want("two", "");
  ASSERT_EVENTUALLY(Uid("ConfigMap/a"),
                    ::testing::Not(::testing::AnyOf(uid, "")));
  Delete("Widget/w");
  ASSERT_EVENTUALLY(Exists("Widget/w") || Exists("ConfigMap/b"), false);
}

}  // namespace
}  // namespace trimtab::rig
