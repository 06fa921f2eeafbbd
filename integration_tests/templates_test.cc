// TemplateInstances.
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/kill_trials.h"
#include "integration_tests/rig/operator.h"
#include "integration_tests/rig/rpc.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kInstance[] = "TemplateInstance/app";
constexpr char kEverything[] =
    "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]";
constexpr char kPair[] = R"(
parameters:
  - {name: PASSWORD, generate: expression, from: "[a-z]{12}"}
  - {name: NOTE, value: none}
labels: {app: made}
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "${PASSWORD}"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {note: "${NOTE}", copy: "${PASSWORD}"}}
)";
constexpr char kJob[] = R"(
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: setup, annotations: {template.alpha.openshift.io/wait-for-ready: "true"}}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
)";

class TemplateTest : public OperatorTest {
 protected:
  TemplateTest() {
    NameKind("TemplateInstance", "trimtab.io/v1alpha1");
    Grant("tenant", kEverything);
  }

  void Instantiate(const json::Value& source,
                   const std::string& more = "{}") const {
    json::Value instance = Yaml(
        "{kind: TemplateInstance, metadata: {name: app}, spec: "
        "{serviceAccountName: tenant}}");
    json::MergePatch(json::Ensure(instance, {"spec"}), Yaml(more));
    json::Ensure(instance, {"spec", "template"}) = source;
    ASSERT_OK(TryApply(instance));
  }

  // Whether both objects have the one password that was generated.
  bool Agrees() const {
    const std::string stored = Field("Secret/app-parameters", "/data/PASSWORD");
    return stored.size() == 16 &&
           Field("Secret/login", "/data/password") == stored &&
           absl::Base64Escape(Field("ConfigMap/note", "/data/copy")) == stored;
  }
};

TEST_F(TemplateTest, ItIsMadeOnceAsItsAccountAndThenHoldsNoWatch) {
  const Audit audit;
  Instantiate(Yaml(kPair), "{secret: {name: given}}");
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("False SecretNotFound"));
  Apply(
      R"({kind: Secret, metadata: {name: given}, stringData: {NOTE: "${PASSWORD}\"\n- a", other: x}})");
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True Created"));
  EXPECT_TRUE(Agrees());
  EXPECT_EQ(Field("ConfigMap/note", "/data/note"), "${PASSWORD}\"\n- a");
  EXPECT_THAT(Names("ConfigMap", "app=made"), ElementsAre("note"));
  EXPECT_THAT(audit.Writers(), Contains(HasSubstr(name_ + ":tenant")).Times(3));
  EXPECT_THAT(json::Serialize(Get(kInstance)),
              Not(HasSubstr(Field("ConfigMap/note", "/data/copy"))));
  ASSERT_EVENTUALLY(
      Metric("orchestrator",
             R"(trimtab_controller_on_demand_watches{controller="templates")"),
      0);

  Delete("ConfigMap/note");
  AwaitRest("templates");
  const Audit rest;
  StartService({"orchestrator"});
  AwaitRest("templates");
  EXPECT_THAT(rest.Writes(), IsEmpty());

  // Made by hand under the same name, so not the instance's to delete.
  Apply("{kind: ConfigMap, metadata: {name: note}}");
  Delete(kInstance);
  ASSERT_EVENTUALLY(Exists(kInstance), false);
  EXPECT_THAT(Names("Secret"), ElementsAre("given"));
  EXPECT_TRUE(Exists("ConfigMap/note"));
}

TEST_F(TemplateTest, ATemplateThatCannotWorkSaysWhyAndMakesNothing) {
  json::Value source = Yaml(kPair);
  source.at("parameters")
      .get_array()
      .push_back(Yaml("{name: SIZE, required: true}"));
  Instantiate(source);
  ASSERT_EVENTUALLY(Ready(kInstance),
                    "False InvalidSpec: the parameter SIZE is required");
  Instantiate(
      Yaml("{objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}}, "
           "{apiVersion: v1, kind: Route, metadata: {name: a}}]}"));
  ASSERT_EVENTUALLY(Ready(kInstance), AllOf(StartsWith("False KindNotServed"),
                                            HasSubstr("Route")));
  EXPECT_THAT(Names("Secret"), IsEmpty());
  Delete(kInstance);
  ASSERT_EVENTUALLY(Exists(kInstance), false);
}

TEST_F(TemplateTest, WhatWasMadeIsNotMadeAgainWhileTheRestFails) {
  Apply("{kind: ConfigMap, metadata: {name: note}}");
  Instantiate(Yaml(kPair));
  ASSERT_EVENTUALLY(Field(kInstance, "/metadata/annotations"),
                    HasSubstr(R"("trimtab.io/made")"));
  Delete("Secret/login");
  Delete("ConfigMap/note");
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True Created"));
  EXPECT_FALSE(Exists("Secret/login"));
}

TEST_F(TemplateTest, ItWaitsForWhatIsMarkedAndAFailureIsFinal) {
  Instantiate(Yaml(kJob));
  ASSERT_EVENTUALLY(Ready(kInstance), "False Waiting: Not ready: Job setup");
  Patch("Job/setup", "{status: {failed: 1}}", "status");
  ASSERT_EVENTUALLY(Condition(kInstance, "InstantiateFailure"),
                    StartsWith("True Failed"));
  Delete("Job/setup");
  AwaitRest("templates");
  EXPECT_FALSE(Exists("Job/setup"));
  EXPECT_THAT(Ready(kInstance), HasSubstr("Job setup has failed"));
}

TEST_F(TemplateTest, ItReachesAnotherNamespaceOnlyAsFarAsItsAccountMay) {
  const Corner other(Admin(), name_ + "-other");
  Instantiate(Yaml(R"({parameters: [{name: NS, value: $N-other}], objects: [
      {apiVersion: v1, kind: ConfigMap, metadata: {name: here, namespace: $N-other}},
      {apiVersion: v1, kind: ConfigMap, metadata: {name: there, namespace: "${NS}"}}]})"));
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("False Forbidden"));
  EXPECT_THAT(Names("ConfigMap"), IsEmpty());
  other.Apply(absl::StrCat(
      "{kind: Role, metadata: {name: guest}, rules: ", kEverything, "}\n---\n",
      "{kind: RoleBinding, metadata: {name: guest}, roleRef: {apiGroup: "
      "rbac.authorization.k8s.io, kind: Role, name: guest}, "
      "subjects: [{kind: ServiceAccount, name: tenant, namespace: ",
      name_, "}]}"));
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True"));
  EXPECT_THAT(Names("ConfigMap"), ElementsAre("here"));
  EXPECT_THAT(other.Names("ConfigMap"), ElementsAre("there"));
  const json::Value source = json::At(Get(kInstance), {"spec", "template"});
  Delete(kInstance);
  ASSERT_EVENTUALLY(Exists(kInstance), false);
  EXPECT_THAT(other.Names("ConfigMap"), IsEmpty());

  // Its namespace takes the account along, and is not held for that.
  Instantiate(source);
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True"));
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Exists(kInstance), false);
  EXPECT_THAT(
      TheSuite()
          .plane()
          .Kubectl({"get", "events", "--field-selector=reason=Abandoned"})
          .value(),
      HasSubstr("left: ConfigMap " + name_ + "-other/there"));
}

TEST_F(TemplateTest, NamingAnAccountTakesTheRightToImpersonateIt) {
  const auto author = Gateway(TokenOf(
      Grant("author",
            "[{apiGroups: [trimtab.io], resources: ['*'], verbs: ['*']}]")));
  EXPECT_THAT(
      Send(*author,
           WriteOf(api::Write::VERB_CREATE, kInstance,
                   "{spec: {serviceAccountName: tenant, template: {}}}")),
      Fails(absl::StatusCode::kPermissionDenied, "may not impersonate"));
}

TEST_F(TemplateTest, ARestoredOneRunsNoMoreAndStillCleansUp) {
  Instantiate(Yaml(kPair));
  ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True"));
  KillLeader("orchestrator");
  std::vector<json::Value> backup;
  for (const char* reference :
       {kInstance, "Secret/login", "ConfigMap/note", "Secret/app-parameters"}) {
    backup.push_back(Exported(Get(reference)));
    Patch(reference, "{metadata: {finalizers: null}}");
    Delete(reference);
  }
  StartService({"orchestrator"});
  for (const json::Value& object : backup) {
    Create(json::Serialize(object));
    ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True"));
  }
  EXPECT_TRUE(Agrees());
  EXPECT_THAT(Field(kInstance, "/status/objects"), HasSubstr("login"));
  Delete(kInstance);
  ASSERT_EVENTUALLY(Exists(kInstance), false);
  EXPECT_THAT(Names("Secret"), IsEmpty());
}

TEST_F(TemplateTest, ItSurvivesAKillAtEveryWrite) {
  KillTrials().KillAtEveryWrite(10, [&](const auto& revive) {
    Instantiate(Yaml(kPair));
    ASSERT_EVENTUALLY((revive(), Ready(kInstance)), StartsWith("True"));
    ASSERT_TRUE(Agrees());
    Delete(kInstance);
    ASSERT_EVENTUALLY((revive(), Exists(kInstance)), false);
    ASSERT_THAT(Names("Secret"), IsEmpty());
    ASSERT_THAT(Names("ConfigMap"), IsEmpty());
  });
}

TEST_F(TemplateTest, RealOnesOfPlainKindsAreMadeAndCleanedUp) {
  const std::string data = os::Environment("TRIMTAB_PEER_DATA");
  if (data.empty()) GTEST_SKIP() << "TRIMTAB_PEER_DATA is not set";
  for (const char* file :
       {"redis-ephemeral.json", "postgresql-persistent-template.json"}) {
    SCOPED_TRACE(file);
    Instantiate(
        json::ParseYaml(os::ReadFile(data + "/templates/" + file).value())
            .value()
            .at(0));
    ASSERT_EVENTUALLY(Ready(kInstance),
                      StartsWith("False Waiting: Not ready: Deployment"));
    EXPECT_THAT(Names("Service"), SizeIs(1));
    Patch("Deployment/" + Names("Deployment").at(0),
          "{status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, "
          "readyReplicas: 1, availableReplicas: 1}}",
          "status");
    ASSERT_EVENTUALLY(Ready(kInstance), StartsWith("True"));
    // No controller runs here to take this finalizer off.
    for (const std::string& name : Names("PersistentVolumeClaim"))
      Patch("PersistentVolumeClaim/" + name, "{metadata: {finalizers: null}}");
    Delete(kInstance);
    ASSERT_EVENTUALLY(Exists(kInstance), false);
    for (const char* kind :
         {"Deployment", "PersistentVolumeClaim", "Secret", "Service"})
      EXPECT_THAT(Names(kind), IsEmpty()) << kind;
  }
}

}  // namespace
}  // namespace trimtab::rig
