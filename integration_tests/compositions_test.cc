// How a Composition is chosen, and what its pipeline may do.
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/claims.h"
#include "integration_tests/rig/rpc.h"
#include "libs/claims/structs.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Response = absl::StatusOr<fn::RunFunctionResponse>;

class CompositionTest : public ClaimsTest {
 protected:
  std::string Chosen(const std::string& claim) const {
    return Field("Db/" + claim, "/status/compositionRef/name");
  }
  double Watches() const {
    return Metric(
        "orchestrator",
        absl::StrCat("trimtab_controller_on_demand_watches{controller=\"",
                     Controller("composite")));
  }
};

TEST_F(CompositionTest, ItIsChosenByReferenceSelectorOrDefaultAndThenKept) {
  Offer();
  Compose("$N-m", "{}", "{tier: gold}");
  Claim("plain", "{size: 1}");
  ASSERT_EVENTUALLY(Ready("Db/plain"), HasSubstr("several Compositions fit"));
  Claim("picky", "{compositionSelector: {matchLabels: {tier: none}}}");
  ASSERT_EVENTUALLY(Ready("Db/picky"), StartsWith("False NoComposition"));
  Offer("{defaultCompositionRef: {name: $N}}");
  ASSERT_EVENTUALLY(Chosen("plain"), name_);
  ReadyClaim("picky", "{compositionSelector: {matchLabels: {tier: gold}}}");
  EXPECT_EQ(Chosen("picky"), name_ + "-m");

  Compose("$N-a", "{}", "{tier: gold}");
  Offer("{defaultCompositionRef: {name: $N-a}}");
  ReadyClaim("plain", "{size: 2}");
  ReadyClaim("picky",
             "{size: 2, compositionSelector: {matchLabels: {tier: gold}}}");
  EXPECT_EQ(Chosen("plain"), name_);
  EXPECT_EQ(Chosen("picky"), name_ + "-m");
  ReadyClaim("plain", "{compositionRef: {name: $N-m}}");
  EXPECT_EQ(Chosen("plain"), name_ + "-m");
  Offer("{enforcedCompositionRef: {name: $N-a}}");
  ASSERT_EVENTUALLY(Chosen("plain"), name_ + "-a");
}

TEST_F(CompositionTest, WhatNeedsRevisionsIsRefusedInPlaceOfIgnored) {
  Offer();
  Claim("a", "{compositionUpdatePolicy: Manual, maps: {one: {}}}");
  ASSERT_EVENTUALLY(Ready("Db/a"), HasSubstr("Compositions have no revisions"));
  EXPECT_THAT(Names("ConfigMap"), IsEmpty());
}

TEST_F(CompositionTest, ObjectsAreWrittenAsItsAccountAndOnlyAsFarAsThatMay) {
  Offer();
  Grant("narrow", "[{apiGroups: [''], resources: [configmaps], verbs: ['*']}]",
        true);
  Compose("$N", "{serviceAccount: {name: narrow}}");
  const Audit audit;
  ReadyClaim("a", "{maps: {one: {}}}");
  EXPECT_THAT(audit.Writers(), Contains(HasSubstr(name_ + ":narrow")).Times(1));
  Claim("a", "{maps: {one: {}}, password: true}");
  ASSERT_EVENTUALLY(Synced(CompositeOf("a")),
                    AllOf(StartsWith("False Forbidden"), HasSubstr("narrow"),
                          HasSubstr("secrets")));
  EXPECT_THAT(Names("Secret"), IsEmpty());
  Grant("narrow",
        "[{apiGroups: [''], resources: [configmaps, secrets], verbs: ['*']}]",
        true);
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("True"));

  // An application is often deleted together with its roles.
  const std::string composite = CompositeOf("a");
  Delete("ClusterRoleBinding/$N-narrow");
  Delete("Db/a");
  ASSERT_EVENTUALLY(Exists(composite), false);
}

TEST_F(CompositionTest, AKindIsWatchedWhileSomeCompositeUsesIt) {
  Offer();
  const auto upstream = [] {
    return Metric(
        "gateway",
        R"(trimtab_gateway_upstream_watches{api_version="test.trimtab.io/v1",kind="Planet")");
  };
  const std::string planet =
      "objects: {p: {apiVersion: test.trimtab.io/v1, kind: Planet, spec: {n: "
      "1}}}";
  EXPECT_EQ(Watches(), 0);
  ReadyClaim("a", "{maps: {one: {}}, " + planet + "}");
  ReadyClaim("b", "{" + planet + "}");
  EXPECT_EQ(Watches(), 2);
  EXPECT_EQ(upstream(), 1);
  const std::string first =
      "Planet/" + Names("Planet", "crossplane.io/claim-name=a").at(0);
  Patch(first, "{spec: {n: 2}}");
  ASSERT_EVENTUALLY(Field(first, "/spec/n"), "1");

  ReadyClaim("a", "{maps: {one: {}}}");
  EXPECT_FALSE(Exists(first));
  EXPECT_EQ(Watches(), 2);
  Delete("Db/b");
  ASSERT_EVENTUALLY(Watches(), 1);
  ASSERT_EVENTUALLY(upstream(), 0);
  Delete("Db/a");
  ASSERT_EVENTUALLY(Watches(), 0);
}

TEST_F(CompositionTest,
       AFailingOrSilentFunctionOrALostCompositionDeletesNothing) {
  Offer();
  ReadyClaim("a", "{maps: {one: {}}}");
  const std::vector<std::pair<std::string, ScriptedFunction::Script>> faults = {
      {"the step recite: broken",
       [](const auto&) -> Response { return absl::InternalError("broken"); }},
      {"has no desired state",
       [](const auto&) -> Response { return fn::RunFunctionResponse(); }},
      {"the step recite: no quota", [](const auto&) -> Response {
         fn::RunFunctionResponse response;
         response.mutable_desired();
         fn::Result& result = *response.add_results();
         result.set_severity(fn::SEVERITY_FATAL);
         result.set_message("no quota");
         return response;
       }}};
  for (const auto& [message, script] : faults) {
    function_.OnRun(script);
    ASSERT_OK(Orchestrate(
        "Trigger", json::Object{{"controller", Controller("composite")}}));
    ASSERT_EVENTUALLY(Synced(CompositeOf("a")), HasSubstr(message));
    ASSERT_EVENTUALLY(Synced("Db/a"),
                      AllOf(StartsWith("False"), HasSubstr("says why")));
  }
  Delete("Composition/$N");
  ASSERT_EVENTUALLY(Synced("Db/a"), StartsWith("False NoComposition"));
  EXPECT_THAT(Ready("Db/a"), StartsWith("True"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(1));
}

TEST_F(CompositionTest,
       AFunctionThatDropsMostOfEverythingIsBrakedAcrossARestart) {
  Offer("{pruneBrake: {minimum: 2}}");
  ReadyClaim("a", "{maps: {a: {}, b: {}, c: {}}}");
  ReadyClaim("b", "{maps: {a: {}}}");
  Claim("a", "{size: 0}");
  ASSERT_EVENTUALLY(Ready(kDefinition), StartsWith("False PruneBraked"));
  StartService({"orchestrator"});
  Claim("b", "{size: 0}");
  ASSERT_EVENTUALLY(Synced("Db/b"), StartsWith("False PruneBraked"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(4));
  DeclareKinds("{pruneBrake: {percent: 100}}");
  ASSERT_EVENTUALLY(Names("ConfigMap"), IsEmpty());
}

TEST_F(CompositionTest,
       AnOlderFunctionIsWokenByWhatItRequiresAndByItsCredentials) {
  Offer();
  ScriptedFunction older(name_, "v1beta1");
  older.OnRun([ns = name_](const fn::RunFunctionRequest& request) -> Response {
    fn::RunFunctionResponse response;
    fn::ResourceSelector& selector =
        (*response.mutable_requirements()->mutable_extra_resources())["zones"];
    selector.set_api_version("v1");
    selector.set_kind("ConfigMap");
    (*selector.mutable_match_labels()->mutable_labels())["zone-of"] = ns;
    json::Value composite;
    json::Ensure(composite, {"status", "token"}) =
        request.credentials().at("cloud").credential_data().data().at("token");
    if (request.extra_resources().contains("zones"))
      json::Ensure(composite, {"status", "zones"}) =
          request.extra_resources().at("zones").items_size();
    claims::ToStruct(
        composite,
        *response.mutable_desired()->mutable_composite()->mutable_resource());
    return response;
  });
  Compose("$N", absl::StrCat("{pipeline: [{step: old, function: {address: '",
                             older.address(),
                             "'}, credentials: [{name: cloud, source: Secret, "
                             "secretRef: {namespace: $N, name: cloud}}]}]}"));
  Claim("a", "{size: 1}");
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("False"));
  ASSERT_EVENTUALLY(
      Synced(CompositeOf("a")),
      HasSubstr("its credentials, the Secret " + name_ + "/cloud"));
  Apply("{kind: Secret, metadata: {name: cloud}, stringData: {token: one}}");
  ASSERT_EVENTUALLY(Field("Db/a", "/status/zones"), "0");
  Apply("{kind: ConfigMap, metadata: {name: z, labels: {zone-of: $N}}}");
  ASSERT_EVENTUALLY(Field("Db/a", "/status/zones"), "1");
  Apply("{kind: Secret, metadata: {name: cloud}, stringData: {token: two}}");
  ASSERT_EVENTUALLY(Field("Db/a", "/status/token"), "two");
}

TEST_F(CompositionTest, AReconcilerStepComposesBesideAFunctionAndCleansUp) {
  Offer();
  auto& held_first = Lasting<std::atomic<bool>>(true);
  reconciler_.OnReconcile([&held_first](const v1::ReconcileRequest& request) {
    if (request.parent().find("trimtab.io/suite.composite") ==
        std::string::npos)
      held_first = false;
    return Mirror(request);
  });
  reconciler_.OnFinalize([](const v1::FinalizeRequest& request) {
    v1::FinalizeResponse reply;
    reply.set_message(absl::StrCat("it sees ", request.children_size(), " and ",
                                   request.input()));
    reply.set_requeue_after_seconds(0.1);
    return reply;
  });
  const std::string pipeline = absl::StrCat(
      "{pipeline: [{step: one, function: {address: '", function_.address(),
      "'}}, {step: two, input: {k: v}, reconciler: {finalize: true, address: '",
      reconciler_.address(), "'}}]}");
  Compose("$N", pipeline);
  ReadyClaim("a",
             absl::StrCat(
                 "{maps: {one: {}}, status: {big: 1}, conditions: [{type: "
                 "Warm, status: STATUS_TRUE, reason: Sunny}], children: [",
                 Map("first"), ", ",
                 Map("second", "{}",
                     "after: [{apiVersion: v1, kind: ConfigMap, name: first}]"),
                 "]}"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(3));
  EXPECT_THAT(Condition("Db/a", "Warm"), StartsWith("True Sunny"));
  EXPECT_TRUE(held_first);
  ExpectBothAtRest();

  const std::string composite = CompositeOf("a");
  Compose("$N-plain");
  Patch("Db/a", "{spec: {compositionRef: {name: $N-plain}}}");
  ASSERT_EVENTUALLY(Synced("Db/a"),
                    HasSubstr("it cannot leave the Composition"));
  Delete("Db/a");
  ASSERT_EVENTUALLY(Synced(composite), HasSubstr(R"(it sees 3 and {"k":"v"})"));
  Delete("Composition/$N");
  ASSERT_EVENTUALLY(Synced(composite), HasSubstr("its pipeline must clean up"));
  reconciler_.OnFinalize([](const v1::FinalizeRequest&) {
    v1::FinalizeResponse reply;
    reply.set_done(true);
    return reply;
  });
  Compose("$N", pipeline);
  ASSERT_EVENTUALLY(Exists(composite), false);
  EXPECT_THAT(Names("ConfigMap"), IsEmpty());
}

TEST_F(CompositionTest, ACompositeCanBeComposedOfAnotherAndUseItsDetails) {
  Offer();
  function_.OnRun([](const fn::RunFunctionRequest& request) {
    Response response = Recite(request);
    if (request.observed().resources().contains("inner")) {
      *response->mutable_desired()
           ->mutable_composite()
           ->mutable_connection_details() =
          request.observed().resources().at("inner").connection_details();
    }
    return response;
  });
  Claim("a", R"({writeConnectionSecretToRef: {name: login}, objects: {inner: {
      apiVersion: $N.example.org/v1, kind: XDb, metadata: {name: inner},
      spec: {password: true, writeConnectionSecretToRef: {namespace: $N, name: inner}}}}})");
  ASSERT_EVENTUALLY(Field("Secret/login", "/data"), HasSubstr("password"));
  EXPECT_EQ(Field("Secret/login", "/data"), Field("Secret/inner", "/data"));
  Claim(
      "b",
      "{resourceRef: {apiVersion: $N.example.org/v1, kind: XDb, name: inner}}");
  ASSERT_EVENTUALLY(Ready("Db/b"), StartsWith("False NotOffered"));
  Delete("Db/a");
  ASSERT_EVENTUALLY(Names("XDb"), IsEmpty());
  EXPECT_THAT(Names("Secret"), IsEmpty());
}

TEST_F(CompositionTest, WhatAFunctionComposedIsNotReplacedForANewName) {
  Offer();
  for (const std::string name : {"first", "second"}) {
    ReadyClaim(
        "a",
        "{objects: {it: {apiVersion: v1, kind: ConfigMap, metadata: {name: " +
            name + "}}}}");
    EXPECT_THAT(Names("ConfigMap"), ::testing::ElementsAre("first"));
  }
}

TEST_F(CompositionTest, AValueCanReachAnObjectByWayOfTheStatus) {
  Offer();
  function_.OnRun([](const fn::RunFunctionRequest& request) {
    Response response = Recite(request);
    const json::Value composite =
        claims::FromStruct(request.observed().composite().resource()).value();
    json::Value service = {{"apiVersion", "v1"}, {"kind", "Service"}};
    // Until the status has it, the port is 0, which the API server refuses.
    json::Ensure(service, {"spec", "ports"}) = json::Array(
        1, json::Object{{"port", json::IntAt(composite, {"status", "port"})}});
    claims::ToStruct(
        service, *(*response->mutable_desired()->mutable_resources())["service"]
                      .mutable_resource());
    return response;
  });
  for (const int port : {80, 81}) {
    Claim("a", absl::StrCat("{report: {port: ", port, "}}"));
    ASSERT_EVENTUALLY(Names("Service"), SizeIs(1));
    ASSERT_EVENTUALLY(
        Field("Service/" + Names("Service").at(0), "/spec/ports/0/port"),
        absl::StrCat(port));
  }
}

TEST_F(CompositionTest, AFatalResultForTheClaimReachesItWithItsConditions) {
  Offer();
  function_.OnRun([](const auto&) {
    fn::RunFunctionResponse response;
    fn::Result& result = *response.add_results();
    result.set_severity(fn::SEVERITY_FATAL);
    result.set_message("too large");
    result.set_target(fn::TARGET_COMPOSITE_AND_CLAIM);
    fn::Condition& condition = *response.add_conditions();
    condition.set_type("Fits");
    condition.set_status(fn::STATUS_FALSE);
    condition.set_target(fn::TARGET_COMPOSITE_AND_CLAIM);
    return response;
  });
  Claim("a", "{size: 9}");
  ASSERT_EVENTUALLY(Ready("Db/a"), "False Refused: the step recite: too large");
  EXPECT_THAT(Condition("Db/a", "Fits"), StartsWith("False"));
  ExpectBothAtRest();
}

}  // namespace
}  // namespace trimtab::rig
