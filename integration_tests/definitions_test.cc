// CompositeResourceDefinitions: their CRDs, controllers and teardown.
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/claims.h"
#include "integration_tests/rig/rpc.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kClaimCrd[] = "CustomResourceDefinition/dbs.$N.example.org";
constexpr char kCompositeCrd[] = "CustomResourceDefinition/xdbs.$N.example.org";

std::string Version(const std::string& name, bool referenceable) {
  return absl::StrCat("{name: ", name, ", served: true, referenceable: ",
                      referenceable ? "true" : "false",
                      ", schema: {openAPIV3Schema: {properties: {spec: "
                      "{x-kubernetes-preserve-unknown-fields: true}}}}}");
}

class DefinitionTest : public ClaimsTest {
 protected:
  void ForeignCrd(const std::string& plural) const {
    Apply(absl::StrReplaceAll(R"(
kind: CustomResourceDefinition
metadata: {name: PLURAL.$N.example.org}
spec:
  group: $N.example.org
  scope: Namespaced
  names: {kind: Db, plural: PLURAL}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
)",
                              {{"PLURAL", plural}}));
    ASSERT_EVENTUALLY(
        Condition("CustomResourceDefinition/" + plural + ".$N.example.org",
                  "Established"),
        StartsWith("True"));
  }

  absl::Status TryDelete(api::Write::Propagation propagation = {}) const {
    api::Write write = WriteOf(api::Write::VERB_DELETE, kDefinition);
    write.set_propagation(propagation);
    return Send(Admin(), write).status();
  }
};

TEST_F(DefinitionTest, ItsKindsAreServedAndARestartWritesNothing) {
  Offer();
  EXPECT_THAT(Condition(kDefinition, "Established"), StartsWith("True"));
  EXPECT_THAT(Condition(kDefinition, "Offered"), StartsWith("True"));
  EXPECT_EQ(Field(kClaimCrd, "/spec/names/categories"), R"(["claim"])");
  EXPECT_EQ(Field(kCompositeCrd, "/spec/scope"), "Cluster");
  EXPECT_THAT(
      Field("ClusterRole/trimtab:claimant:dbs.$N.example.org", "/rules"),
      AllOf(HasSubstr(R"(["dbs"])"), Not(HasSubstr("status")),
            Not(HasSubstr("xdbs"))));
  ASSERT_EVENTUALLY(Ready("Composition/$N"), StartsWith("True"));
  ReadyClaim("a", "{maps: {one: {}}, password: true}");
  ASSERT_EVENTUALLY(Condition(kDefinition, "InUse"), StartsWith("True"));
  ExpectBothAtRest();

  const Audit audit;
  StartService({"orchestrator"});
  ExpectBothAtRest();
  EXPECT_THAT(audit.Writes(), IsEmpty());
}

TEST_F(DefinitionTest, AClaimCanBeAddedLaterButNotTakenAway) {
  Offer("{claimNames: null}");
  EXPECT_FALSE(Exists(kClaimCrd));
  Apply("{kind: XDb, metadata: {name: x}, spec: {report: {seen: true}}}");
  ASSERT_EVENTUALLY(Ready("XDb/x"), StartsWith("True"));
  Offer();
  ReadyClaim("a", "{maps: {one: {}}}");
  EXPECT_THAT(Send(Admin(), WriteOf(api::Write::VERB_MERGE_PATCH, kDefinition,
                                    "{spec: {claimNames: null}}")),
              Fails(absl::StatusCode::kInvalidArgument, "cannot be removed"));
}

TEST_F(DefinitionTest, SomeoneElsesCrdIsNeitherTakenNorReachedNorDeleted) {
  ForeignCrd("dbs");
  Apply("{kind: Db, metadata: {name: theirs}}");
  const std::string version = Field(kClaimCrd, "/metadata/resourceVersion");
  DeclareKinds("{onDelete: DeleteInstances}");
  ASSERT_EVENTUALLY(Ready(kDefinition),
                    AllOf(StartsWith("False ChildConflict"),
                          HasSubstr("CustomResourceDefinition dbs.")));
  ASSERT_EVENTUALLY(
      Field("ClusterRole/trimtab:claims:xdbs.$N.example.org", "/rules"),
      AllOf(HasSubstr("\"xdbs\""), Not(HasSubstr("\"dbs\""))));
  Delete(kDefinition);
  ASSERT_EVENTUALLY(Exists(kDefinition), false);
  EXPECT_FALSE(Exists(kCompositeCrd));
  EXPECT_EQ(Field(kClaimCrd, "/metadata/resourceVersion"), version);
  EXPECT_TRUE(Exists("Db/theirs"));
}

TEST_F(DefinitionTest, AKindThatAnotherCrdHasIsReportedAndLeftAlone) {
  ForeignCrd("others");
  Apply("{kind: Db, metadata: {name: theirs}}");
  DeclareKinds("{onDelete: DeleteInstances}");
  ASSERT_EVENTUALLY(Condition(kDefinition, "Offered"),
                    StartsWith("False NamesNotAccepted"));
  Delete(kDefinition);
  ASSERT_EVENTUALLY(Exists(kDefinition), false);
  EXPECT_EQ(Field("Db/theirs", "/metadata/generation"), "1");
}

TEST_F(DefinitionTest, ABadEditIsToldAndTheControllersGoOn) {
  Offer();
  DeclareKinds(
      R"({versions: [{name: v1, served: true, referenceable: true, schema:
      {openAPIV3Schema: {properties: {spec: {properties: {size: {type: big}}}}}}}]})");
  ASSERT_EVENTUALLY(Ready(kDefinition),
                    AllOf(StartsWith("False WriteFailed"), HasSubstr("size")));
  ReadyClaim("a", "{maps: {one: {}}}");
}

TEST_F(DefinitionTest, ANewReferenceableVersionRestartsItsControllers) {
  Offer();
  ReadyClaim("a", "{maps: {one: {}}}");
  const std::string composite = Uid(CompositeOf("a"));
  const std::string map = Names("ConfigMap").at(0);
  DeclareKinds(absl::StrCat("{versions: [", Version("v1", false), ", ",
                            Version("v2", true), "]}"));
  ASSERT_EVENTUALLY(Synced("Db/a"),
                    AllOf(StartsWith("False NoComposition"), HasSubstr("/v2")));
  ASSERT_EVENTUALLY(Ready("Composition/$N"), StartsWith("False NoDefinition"));
  Compose("$N", "{compositeTypeRef: {apiVersion: $N.example.org/v2}}");
  ASSERT_EVENTUALLY(
      Field("ConfigMap/" + map, "/metadata/ownerReferences/0/apiVersion"),
      name_ + ".example.org/v2");
  ASSERT_EVENTUALLY(Synced("Db/a"), StartsWith("True"));
  EXPECT_EQ(Uid(CompositeOf("a")), composite);
  EXPECT_THAT(Names("ConfigMap"), ElementsAre(map));
  ExpectBothAtRest();
}

TEST_F(DefinitionTest, DeletingItTakesAnOptInAndThenGoesInOrder) {
  Offer();
  ReadyClaim("a", "{maps: {one: {}}}");
  Apply("{kind: XDb, metadata: {name: lone}, spec: {report: {}}}");
  ASSERT_EVENTUALLY(Ready("XDb/lone"), StartsWith("True"));
  ASSERT_EVENTUALLY(Condition(kDefinition, "InUse"), StartsWith("True"));
  EXPECT_THAT(TryDelete(), Fails(absl::StatusCode::kPermissionDenied,
                                 "still has claims or composites"));

  Patch("Db/a", absl::StrCat("{metadata: {finalizers: [trimtab.io/",
                             Controller("claim"), ", test.io/hold]}}"));
  DeclareKinds("{onDelete: DeleteInstances}");
  ASSERT_OK(TryDelete());
  ASSERT_EVENTUALLY(Field("Db/a", "/metadata/finalizers"),
                    R"(["test.io/hold"])");
  ASSERT_EVENTUALLY(Ready(kDefinition), HasSubstr("these go first: Db"));
  EXPECT_EQ(Field("XDb/lone", "/metadata/deletionTimestamp"), "");
  Patch("XDb/lone", absl::StrCat("{metadata: {finalizers: [trimtab.io/",
                                 Controller("composite"), ", test.io/hold]}}"));
  Patch("Db/a", "{metadata: {finalizers: null}}");
  ASSERT_EVENTUALLY(Ready(kDefinition), HasSubstr("these go first: XDb lone"));
  EXPECT_EQ(Field(kClaimCrd, "/metadata/deletionTimestamp"), "");
  EXPECT_TRUE(InfoOf(Controller("composite")).is_object());
  Patch("XDb/lone", "{metadata: {finalizers: null}}");

  ASSERT_EVENTUALLY(Exists(kDefinition), false);
  EXPECT_TRUE(InfoOf(Controller("composite")).is_null());
  for (const char* gone :
       {kClaimCrd, kCompositeCrd,
        "ClusterRole/trimtab:claims:xdbs.$N.example.org",
        "ClusterRoleBinding/trimtab:claims:xdbs.$N.example.org"})
    EXPECT_FALSE(Exists(gone)) << gone;
  EXPECT_THAT(Names("ConfigMap"), IsEmpty());
}

TEST_F(DefinitionTest, ADeletionThatSlipsThroughStillTakesNoInstance) {
  Offer();
  Kill("orchestrator");
  Claim("a", "{maps: {one: {}}}");
  ASSERT_OK(TryDelete(api::Write::PROPAGATION_FOREGROUND));
  StartService({"orchestrator"});
  ASSERT_EVENTUALLY(Ready(kDefinition), HasSubstr("it still has instances"));
  ASSERT_EVENTUALLY(Ready("Db/a"), StartsWith("True"));
  EXPECT_EQ(Field(kClaimCrd, "/metadata/deletionTimestamp"), "");
  Delete("Db/a");
  ASSERT_EVENTUALLY(Exists(kDefinition), false);
}

TEST_F(DefinitionTest, OrphaningKeepsEverythingForItsSuccessor) {
  Offer();
  ReadyClaim("a", "{maps: {one: {}}}");
  const std::string uid = Uid(kClaimCrd);
  ASSERT_EVENTUALLY(Condition(kDefinition, "InUse"), StartsWith("True"));
  ASSERT_OK(TryDelete(api::Write::PROPAGATION_ORPHAN));
  ASSERT_EVENTUALLY(Exists(kDefinition), false);
  Offer();
  EXPECT_EQ(Uid(kClaimCrd), uid);
  ReadyClaim("a", "{maps: {one: {}, two: {}}}");
  EXPECT_THAT(Names("XDb"), SizeIs(1));
}

TEST_F(DefinitionTest, ACompositionTakesTheRightToImpersonateItsAccount) {
  Offer();
  const auto author = Gateway(TokenOf(Grant(
      "author",
      "[{apiGroups: [trimtab.io], resources: [compositions], verbs: ['*']}]",
      true)));
  EXPECT_THAT(
      Send(*author,
           WriteOf(
               api::Write::VERB_MERGE_PATCH, "Composition/$N",
               "{spec: {pipeline: [{step: a, function: {address: 'a:1'}}]}}")),
      Fails(absl::StatusCode::kPermissionDenied, "may not impersonate"));
}

class RealDefinitionsTest : public ClaimsTest {
 protected:
  static json::Value Read(const fs::path& file) {
    return json::ParseYaml(
               absl::StrReplaceAll(
                   os::ReadFile(file).value(),
                   {{"apiextensions.crossplane.io/v1", "trimtab.io/v1alpha1"}}))
        .value()
        .at(0);
  }

  // Establishes it, and returns how many of `instances` its kinds accept.
  int Try(const json::Value& definition,
          const std::vector<fs::path>& instances) {
    const std::string reference =
        absl::StrCat("CompositeResourceDefinition/",
                     json::StringAt(definition, {"metadata", "name"}));
    EXPECT_EQ(TryApply(definition), absl::OkStatus());
    EXPECT_TRUE(
        ComesToMatch([&] { return Ready(reference); }, StartsWith("True")));
    int accepted = 0;
    for (const fs::path& file : instances) {
      const json::Value kind = json::At(Read(file), {"kind"});
      if (kind != json::At(definition, {"spec", "names", "kind"}) &&
          kind != json::At(definition, {"spec", "claimNames", "kind"}))
        continue;
      // Without a cache, since namesakes have had other schemas.
      EXPECT_EQ(TheSuite()
                    .plane()
                    .Kubectl({"create", "--dry-run=server", "--validate=strict",
                              "--cache-dir=", "-f", file})
                    .status(),
                absl::OkStatus())
          << file;
      ++accepted;
    }
    Delete(reference);
    EXPECT_TRUE(ComesToMatch([&] { return Exists(reference); }, false));
    return accepted;
  }
};

TEST_F(RealDefinitionsTest, ValidOnesAcceptTheirClaimsAndInvalidOnesSayWhy) {
  const std::string data = os::Environment("TRIMTAB_PEER_DATA");
  if (data.empty()) GTEST_SKIP() << "TRIMTAB_PEER_DATA is not set";
  const std::map<std::string, std::string> causes = {
      {"bucket", "schema"},
      {"machineinstance", "schema"},
      {"nosqlinstance", "schema"},
      {"xrd-invalid", "claimNames.plural"},
      {"xrd-valid-updated-invalid", "claimNames"},
      {"xrd-immutable-updated", "group"}};
  std::set<fs::path> definitions;
  std::set<fs::path> instances;
  for (const fs::path& file :
       fs::recursive_directory_iterator(data + "/definitions")) {
    if (file.extension() != ".yaml") continue;
    (json::At(Read(file), {"kind"}) == "CompositeResourceDefinition"
         ? definitions
         : instances)
        .insert(file);
  }

  int accepted = 0;
  size_t refused = 0;
  for (const fs::path& file : definitions) {
    SCOPED_TRACE(file);
    const std::string rendered = TrimtabAsAdmin({"render", "-f", file});
    const auto cause = causes.find(file.stem());
    if (cause == causes.end()) {
      EXPECT_THAT(rendered,
                  StartsWith("---\napiVersion: apiextensions.k8s.io"));
      std::vector<fs::path> beside;
      for (const fs::path& each : instances) {
        if (each.parent_path() / "setup" == file.parent_path() ||
            (each.parent_path().filename() == "examples" &&
             absl::StrContains(file.string(), "platform-ref-aws")))
          beside.push_back(each);
      }
      accepted += Try(Read(file), beside);
      continue;
    }
    ++refused;
    EXPECT_THAT(rendered, StartsWith("exit 1: "));
    const bool update = absl::StrContains(file.stem().string(), "updated");
    if (update)
      ASSERT_OK(TryApply(Read(file.parent_path() / "xrd-valid.yaml")));
    EXPECT_THAT(TryApply(Read(file)),
                Fails(absl::StatusCode::kInvalidArgument, cause->second));
    if (update) Try(Read(file.parent_path() / "xrd-valid.yaml"), {});
  }
  EXPECT_EQ(refused, causes.size());
  EXPECT_EQ(accepted, instances.size());
}

}  // namespace
}  // namespace trimtab::rig
