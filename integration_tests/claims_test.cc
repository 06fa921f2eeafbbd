// Claims and their composites.
#include "integration_tests/rig/claims.h"

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kWithSecret[] =
    "{password: true, writeConnectionSecretToRef: {name: login}}";

using ClaimTest = ClaimsTest;

TEST_F(ClaimTest, SpecFlowsDownAndStatusUpWithRemovals) {
  Offer();
  Apply(R"(
kind: Db
metadata:
  name: a
  labels: {team: x, tier: gold, app.kubernetes.io/instance: mine}
  annotations: {note: one, trimtab.io/composition: other}
spec: {maps: {one: {k: v, l: w}}, list: [1, 2], extra: true, report: {host: h, port: 5}}
)");
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("True"));
  const std::string composite = CompositeOf("a");
  EXPECT_THAT(Field(composite, "/metadata/labels"),
              AllOf(HasSubstr("tier"), Not(HasSubstr("kubernetes.io"))));
  EXPECT_EQ(Field("Db/a", "/status/port"), "5");
  EXPECT_EQ(Field("Db/a", "/status/compositionRef/name"), name_);

  Apply(R"(
{kind: Db, metadata: {name: a, labels: {team: x}},
 spec: {maps: {one: {k: v}}, list: [2], report: {host: h}}})");
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("True"));
  // Ready for a generation means that all of it has landed.
  EXPECT_EQ(Field("ConfigMap/" + Names("ConfigMap").at(0), "/data"),
            R"({"k":"v"})");
  EXPECT_EQ(Field(composite, "/spec/list"), "[2]");
  for (const char* gone :
       {"/spec/extra", "/metadata/labels/tier", "/metadata/annotations/note"})
    EXPECT_EQ(Field(composite, gone), "") << gone;
  EXPECT_EQ(Field("Db/a", "/status/port"), "");

  Patch(composite, "{status: {byHand: here}}", "status");
  ASSERT_EVENTUALLY(Field("Db/a", "/status/byHand"), "here");
  Patch(composite, "{spec: {list: [9]}}");
  ASSERT_EVENTUALLY(Field(composite, "/spec/list"), "[2]");
  ExpectBothAtRest();
}

TEST_F(ClaimTest, ReplacingOrRecreatingAClaimNeverMakesASecondComposite) {
  Offer();
  const std::string manifest = absl::StrCat(
      "{apiVersion: ", name_,
      ".example.org/v1, kind: Db, metadata: {name: a, namespace: ", name_,
      "}, spec: ", kWithSecret, "}");
  ReadyClaim("a", kWithSecret);
  const std::string composite = CompositeOf("a");
  const std::string uid = Uid(composite);
  const std::string password = Field("Secret/login", "/data/password");
  for (int i = 0; i < 3; ++i) {
    ASSERT_EVENTUALLY(
        TheSuite()
            .plane()
            .Kubectl({"replace", "--cache-dir=", "-f", "-"}, "---\n" + manifest)
            .status(),
        absl::OkStatus());
    ASSERT_EVENTUALLY(Field("Db/a", "/metadata/finalizers"),
                      HasSubstr("suite.claim"));
  }

  Kill("orchestrator");
  Patch("Db/a", "{metadata: {finalizers: null}}");
  Delete("Db/a");
  StartService({"orchestrator"});
  ReadyClaim("a", kWithSecret);
  EXPECT_THAT(Names("XDb"), SizeIs(1));
  EXPECT_EQ(Uid(CompositeOf("a")), uid);
  ASSERT_EVENTUALLY(Field("Secret/login", "/metadata/ownerReferences/0/uid"),
                    Uid("Db/a"));
  EXPECT_EQ(Field("Secret/login", "/data/password"), password);
  ASSERT_EVENTUALLY(::testing::PrintToString(List("Event")),
                    HasSubstr("which an earlier claim of this name left"));
}

TEST_F(ClaimTest, ATenantCannotSetWhatIsTheComposites) {
  Offer();
  Apply(R"(
kind: Db
metadata:
  name: a
  labels: {crossplane.io/claim-namespace: default, trimtab.io/parent: b, crossplane.io/composite: b}
spec:
  maps: {one: {}}
  claimRef: {apiVersion: v1, kind: Db, namespace: default, name: b}
  resourceRefs: [{apiVersion: v1, kind: Secret, namespace: default, name: theirs}]
  writeConnectionSecretToRef: {name: login}
)");
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("True"));
  const std::string composite = CompositeOf("a");
  EXPECT_EQ(Field(composite, "/spec/claimRef/namespace"), name_);
  EXPECT_EQ(Field(composite, "/spec/resourceRefs"), "");
  EXPECT_EQ(Field(composite, "/spec/writeConnectionSecretToRef"), "");
  EXPECT_EQ("XDb/" + Field("ConfigMap/" + Names("ConfigMap").at(0),
                           "/metadata/labels/crossplane.io~1composite"),
            composite);
}

TEST_F(ClaimTest, AnExistingCompositeIsBoundOnlyByTheClaimThatItNames) {
  Offer();
  const auto naming = [](const std::string& composite) {
    return absl::StrCat(
        "{resourceRef: {apiVersion: $N.example.org/v1, kind: XDb, name: ",
        composite, "}, report: {by: claim}}");
  };
  Apply("{kind: XDb, metadata: {name: old}, spec: {report: {by: admin}}}");
  const Corner other(Admin(), name_ + "-other");
  other.Apply(
      absl::StrCat("{kind: Db, metadata: {name: a}, spec: ", kWithSecret, "}"));
  ASSERT_EVENTUALLY(other.Ready("Db/a"), StartsWith("True"));
  const std::string theirs = other.Field("Db/a", "/status/resourceRef/name");
  for (const std::string& name :
       {theirs, std::string("absent"), std::string("old")}) {
    Claim("a", naming(name));
    ASSERT_EVENTUALLY(Ready("Db/a"),
                      StartsWith("False NotOffered: no XDb " + name));
  }
  EXPECT_THAT(Names("XDb"), ElementsAre(theirs, "old"));
  EXPECT_EQ(Field("XDb/old", "/spec/report/by"), "admin");

  Patch("XDb/old",
        "{spec: {claimRef: {apiVersion: $N.example.org/v1, kind: Db, "
        "namespace: $N, name: a}}}");
  ASSERT_EVENTUALLY(Field("Db/a", "/status/by"), "claim");
  Claim("a", naming(theirs));
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("False AlreadyBound"));
  ReadyClaim("a", "{report: {by: nobody}}");
  EXPECT_EQ(CompositeOf("a"), "XDb/old");
  Delete("Db/a");
  ASSERT_EVENTUALLY(Names("XDb"), ElementsAre(theirs));
  EXPECT_EQ(Field("XDb/" + theirs, "/metadata/generation"), "1");
}

TEST_F(ClaimTest, ACompositeThatIsGivenToAnotherClaimIsOutOfTheFirstOnesReach) {
  Offer();
  ReadyClaim("a", "{size: 1}");
  const std::string composite = CompositeOf("a");
  Patch(composite, "{spec: {claimRef: {name: b}}}");
  ASSERT_EVENTUALLY(Synced("Db/a"), HasSubstr("belongs to another claim"));
  Delete("Db/a");
  ASSERT_EVENTUALLY(Exists("Db/a"), false);
  ReadyClaim("b",
             "{size: 2, resourceRef: {apiVersion: $N.example.org/v1, kind: "
             "XDb, name: " +
                 composite.substr(4) + "}}");
  EXPECT_EQ(Field(composite, "/spec/size"), "2");
}

TEST_F(ClaimTest, ACompositeThatLostItsLabelsIsFoundAgain) {
  Offer();
  ReadyClaim("a", "{maps: {one: {}}}");
  const std::string composite = CompositeOf("a");
  const std::string map = Uid("ConfigMap/" + Names("ConfigMap").at(0));
  Patch(composite,
        "{metadata: {labels: null, annotations: null, finalizers: null}}");
  ASSERT_EVENTUALLY(
      Field(composite, "/metadata/labels/crossplane.io~1claim-name"), "a");
  ReadyClaim("a", "{maps: {one: {k: v}}}");
  EXPECT_THAT(Names("XDb"), SizeIs(1));
  EXPECT_EQ(Uid("ConfigMap/" + Names("ConfigMap").at(0)), map);
  ExpectBothAtRest();
}

TEST_F(ClaimTest, OnlyAForegroundDeletionWaitsForWhatWasComposed) {
  Offer();
  for (const std::string policy : {"Background", "Foreground"}) {
    ReadyClaim("a", "{maps: {one: {}}, compositeDeletePolicy: " + policy + "}");
    const std::string composite = CompositeOf("a");
    const std::string map = "ConfigMap/" + Names("ConfigMap").at(0);
    Patch(map, "{metadata: {finalizers: [test.io/hold]}}");
    Delete("Db/a");
    ASSERT_EVENTUALLY(Synced(composite), HasSubstr("held by test.io/hold"));
    if (policy == "Foreground") {
      ASSERT_EVENTUALLY(Synced("Db/a"), StartsWith("False Finalizing"));
    } else {
      ASSERT_EVENTUALLY(Exists("Db/a"), false);
      Claim("a", "{size: 1}");
      ASSERT_EVENTUALLY(Ready("Db/a"), AllOf(StartsWith("False Waiting"),
                                             HasSubstr("is being deleted")));
      Delete("Db/a");
    }
    Patch(map, "{metadata: {finalizers: null}}");
    ASSERT_EVENTUALLY(Exists(composite) || Exists("Db/a"), false);
  }
}

TEST_F(ClaimTest, APausedClaimNeitherChangesNorDeletesItsComposite) {
  Offer();
  for (const std::string key : {"trimtab.io/paused", "crossplane.io/paused"}) {
    ReadyClaim("a", "{size: 1}");
    const std::string composite = CompositeOf("a");
    Patch("Db/a",
          "{metadata: {annotations: {" + key + ": 'true'}}, spec: {size: 2}}");
    ASSERT_EVENTUALLY(Synced("Db/a"), StartsWith("Unknown Paused"));
    Delete("Db/a");
    AwaitRest(Controller("claim"));
    EXPECT_EQ(Field(composite, "/metadata/generation"), "1");
    Patch("Db/a", "{metadata: {annotations: {" + key + ": null}}}");
    ASSERT_EVENTUALLY(Exists(composite) || Exists("Db/a"), false);
  }
}

TEST_F(ClaimTest, AnExternalNameGoesDownOnceAndThenOnlyUp) {
  Offer();
  const std::string field =
      "/metadata/annotations/crossplane.io~1external-name";
  Apply(
      "{kind: Db, metadata: {name: a, annotations: "
      "{crossplane.io/external-name: one}}, spec: {size: 1}}");
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("True"));
  Patch("Db/a",
        "{metadata: {annotations: {crossplane.io/external-name: two}}}");
  ASSERT_EVENTUALLY(Field("Db/a", field), "one");
  EXPECT_EQ(Field(CompositeOf("a"), field), "one");
}

TEST_F(ClaimTest, ConnectionDetailsAreFilteredCopiedAndKeptCurrent) {
  Offer("{connectionSecretKeys: [password]}");
  Apply("{kind: Secret, metadata: {name: login}, stringData: {mine: x}}");
  Claim("a", kWithSecret);
  ASSERT_EVENTUALLY(Synced("Db/a"), StartsWith("False ChildConflict"));
  EXPECT_EQ(Field("Secret/login", "/data"), R"({"mine":"eA=="})");

  ReadyClaim("a", "{password: true, writeConnectionSecretToRef: {name: one}}");
  const std::string source =
      "Secret/" + Names("Secret", "crossplane.io/claim-name=a").at(0);
  EXPECT_THAT(Field("Secret/one", "/data"),
              AllOf(HasSubstr("password"), Field(source, "/data")));
  // The function publishes whatever its Secret holds.
  Patch(source, "{stringData: {password: changed}}");
  ASSERT_EVENTUALLY(Field("Secret/one", "/data/password"), "Y2hhbmdlZA==");
  ReadyClaim("a", "{password: true, writeConnectionSecretToRef: {name: two}}");
  EXPECT_FALSE(Exists("Secret/one"));
  // Details that stop coming are not taken from a running workload.
  ReadyClaim("a", "{writeConnectionSecretToRef: {name: two}}");
  EXPECT_EQ(Field("Secret/two", "/data/password"), "Y2hhbmdlZA==");
  ExpectBothAtRest();
  Delete("Db/a");
  ASSERT_EVENTUALLY(Names("Secret"), ElementsAre("login"));
}

TEST_F(ClaimTest, AStrangersObjectWithTheRightLabelsIsNotBelieved) {
  Offer();
  ReadyClaim("a", kWithSecret);
  const std::string password = Field("Secret/login", "/data/password");
  const Corner stranger(Admin(), "a-" + name_);
  json::Value forged = List("Secret", "crossplane.io/claim-name=a").at(0);
  json::MergePatch(forged, stranger.Yaml(R"(
metadata: {namespace: $N, uid: null, resourceVersion: null, managedFields: null, finalizers: [test.io/hold]}
data: {password: Zm9yZ2Vk})"));
  const std::string name(json::StringAt(forged, {"metadata", "name"}));
  json::Ensure(forged, {"metadata", "annotations", "trimtab.io/child"}) =
      absl::StrCat("Secret/a-", name_, "/", name);
  ASSERT_OK(stranger.TryApply(forged));

  // A later write to that kind shows that the forgery has been seen.
  ReadyClaim("b", "{password: true, writeConnectionSecretToRef: {name: b}}");
  ExpectBothAtRest();
  EXPECT_EQ(Field("Secret/login", "/data/password"), password);
  const std::string composite = CompositeOf("a");
  Delete("Db/a");
  ASSERT_EVENTUALLY(Exists(composite), false);
}

TEST_F(ClaimTest, TheCliExplainsAClaimAndItsComposite) {
  Offer();
  Claim("a", "{compositionRef: {name: absent}}");
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("False"));
  EXPECT_THAT(TrimtabAsAdmin({"status", "-n", name_}),
              AllOf(HasSubstr(Controller("claim")),
                    HasSubstr("there is no Composition absent")));
  ReadyClaim("a", "{maps: {one: {}}}");
  const std::string group = "." + name_ + ".example.org/";
  const std::string composite = Field("Db/a", "/status/resourceRef/name");
  EXPECT_THAT(TrimtabAsAdmin({"explain", "dbs" + group + "a", "-n", name_}),
              AllOf(HasSubstr("XDb " + composite + " is ready"),
                    HasSubstr("Last pass")));
  EXPECT_THAT(TrimtabAsAdmin({"explain", "xdbs" + group + composite}),
              HasSubstr("ConfigMap " + name_));
}

}  // namespace
}  // namespace trimtab::rig
