// The PostgreSQL operator and the gateway's subscriber, as they are in
// examples/.
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "integration_tests/rig/admission.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/rpc.h"
#include "libs/os/file.h"
#include "libs/sandbox/example.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

// It fails once, as an inventory may.
constexpr char kInventory[] = R"(
import http.server, os, sys
codes = [503]
class Handler(http.server.BaseHTTPRequestHandler):
    def do_DELETE(self):
        self.send_response(codes.pop() if codes else 204)
        self.end_headers()
host, port = os.environ["TRIMTAB_LISTEN"].split(":")
server = http.server.ThreadingHTTPServer((host, int(port)), Handler, False)
server.socket.bind((host, int(port)))
server.server_activate()
print("listening on", file=sys.stderr)
server.serve_forever()
)";

class ExampleTest : public AdmissionFixture {
 protected:
  static void SetUpTestSuite() {
    if (TheFolder().Find("admission").Running()) return;
    StartCertificates();
    for (const char* service : {"gateway", "admission"})
      StartService({service});
  }
};

class PostgresTest : public ExampleTest {
 protected:
  static constexpr const char* kPrecious[] = {
      "Secret/orders-login", "PersistentVolumeClaim/orders-data",
      "PersistentVolumeClaim/orders-backups"};

  static std::string Example(const std::string& file) {
    return absl::StrReplaceAll(
        os::ReadFile(TheSuite().root() + "/examples/postgres/" + file).value(),
        {{"postgres.operators.svc:9443", AddressOf("postgres")}});
  }

  static void Start() {
    os::Command command =
        sandbox::PythonProgram(TheSuite(), "examples/postgres/reconciler.py");
    command.environment["INVENTORY_URL"] = "http://" + AddressOf("inventory");
    command.environment["no_proxy"] = "*";
    ASSERT_OK(TheSuite().StartReconciler("postgres", {"operators", "postgres"},
                                         command));
    KillLeader("orchestrator");
    StartService({"orchestrator"});
  }

  std::string Uids() const {
    std::string uids;
    for (const char* each : kPrecious) uids += Uid(each);
    return uids;
  }
  std::string Password() const { return Field(kPrecious[0], "/data/password"); }

  // As a node and a provisioner would.
  void Run() const {
    ASSERT_EVENTUALLY(Exists("StatefulSet/orders"), true);
    Patch("StatefulSet/orders", "{status: {replicas: 1, readyReplicas: 1}}",
          "status");
    for (const char* volume : {kPrecious[1], kPrecious[2]})
      Patch(volume, "{status: {phase: Bound}}", "status");
    ASSERT_EVENTUALLY(Ready("Postgres/orders"), StartsWith("True"));
  }
};

TEST_F(PostgresTest,
       ItKeepsItsPasswordAndDataThroughARestartAnEditAndARestore) {
  NameKind("Postgres", "example.trimtab.io/v1");
  NameKind("CronJob", "batch/v1");
  ASSERT_OK(TheSuite().plane().Apply(
      absl::StrCat(Example("crd.yaml"), "---\n", Example("rbac.yaml"))));
  ASSERT_OK(TheSuite().StartReconciler("inventory", {"operators", "postgres"},
                                       {{"python", "-c", kInventory}}));
  Start();
  Apply(Example("operator.yaml") + R"(
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.org/none, allowVolumeExpansion: true,
 metadata: {name: growing, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
)");
  ASSERT_EVENTUALLY(Ready("AdmissionHook/postgres"), StartsWith("True"));
  Apply(Example("postgres.yaml"));
  ASSERT_EVENTUALLY(Exists("StatefulSet/orders"), true);
  EXPECT_THAT(Data("orders-tls"), Contains(::testing::Key("tls.key")));
  EXPECT_EQ(Field("CronJob/orders", "/spec/schedule"), "0 3 * * *");
  const std::string uids = Uids();
  const std::string password = Password();
  ASSERT_THAT(password, Not(IsEmpty()));

  Patch("Postgres/orders",
        "{spec: {storageGB: 8, backupSchedule: '0 4 * * *'}}");
  ASSERT_EVENTUALLY(Ready("Postgres/orders"),
                    StartsWith("False VolumeNotBound"));
  Run();
  EXPECT_EQ(Field(kPrecious[1], "/spec/resources/requests/storage"), "8G");
  EXPECT_EQ(Field("CronJob/orders", "/spec/schedule"), "0 4 * * *");
  EXPECT_THAT(
      Submit("Postgres/orders", "{spec: {storageGB: 2}}").status().message(),
      HasSubstr("a volume cannot shrink from 8"));

  AwaitRest("postgres");
  const Audit restart;
  Start();
  AwaitRest("postgres");
  EXPECT_THAT(restart.Writes(), IsEmpty());
  EXPECT_EQ(Uids(), uids);

  // The parent comes back first, and the rest in any order.
  KillLeader("orchestrator");
  std::vector<std::string> references = {
      "Postgres/orders", "StatefulSet/orders", "CronJob/orders"};
  references.insert(references.end(), std::begin(kPrecious),
                    std::end(kPrecious));
  std::ranges::shuffle(references.begin() + 1, references.end(),
                       std::mt19937(Seed()));
  std::vector<json::Value> backup;
  backup.reserve(references.size());
  for (const std::string& reference : references)
    backup.push_back(Exported(Get(reference)));
  for (const std::string& reference : references) {
    Send(Admin(), WriteOf(api::Write::VERB_MERGE_PATCH, reference,
                          "{metadata: {finalizers: null}}"))
        .IgnoreError();
    Send(Admin(), WriteOf(api::Write::VERB_DELETE, reference)).IgnoreError();
    ASSERT_EVENTUALLY(Exists(reference), false);
  }
  StartService({"orchestrator"});
  Create(json::Serialize(backup[0]));
  ASSERT_EVENTUALLY(Ready("Postgres/orders"),
                    StartsWith("False WaitingForRestore"));
  for (size_t i = 1; i < backup.size(); ++i) {
    // What can be made again may have been.
    const bool precious = std::ranges::count(kPrecious, references[i]) > 0;
    api::Write write = WriteOf(api::Write::VERB_CREATE, references[i]);
    write.set_body(json::Serialize(backup[i]));
    EXPECT_TRUE(Send(Admin(), write).ok() || !precious) << references[i];
    AwaitRest("postgres");
  }
  Run();
  EXPECT_EQ(Password(), password);

  const json::Value login = Exported(Get("Secret/orders-login"));
  Delete("Secret/orders-login");
  ASSERT_EVENTUALLY(Ready("Postgres/orders"), StartsWith("False DataLost"));
  Create(json::Serialize(login));
  ASSERT_EVENTUALLY(Ready("Postgres/orders"), StartsWith("True"));

  const std::string restored = Uids();
  Delete("Postgres/orders");
  ASSERT_EVENTUALLY(Exists("Postgres/orders"), false);
  EXPECT_THAT(TheFolder().Log("inventory"),
              AllOf(HasSubstr("/databases/" + name_ + "/orders HTTP/1.1\" 503"),
                    HasSubstr("\" 204")));
  EXPECT_EQ(Uids(), restored);
  Delete("AdmissionHook/postgres");
  TheFolder().Stop("orchestrator");
}

using SubscriberTest = ExampleTest;

TEST_F(SubscriberTest,
       APythonServiceFollowsTheGatewayThroughARefusalAndARestart) {
  const auto deploy = [&](const std::string& name, const std::string& image) {
    Apply(absl::StrCat("{kind: Deployment, metadata: {name: ", name,
                       "}, spec: {selector: {matchLabels: {a: b}}, template: "
                       "{metadata: {labels: {a: b}}, "
                       "spec: {containers: [{name: c, image: '",
                       image, "'}]}}}}"));
  };
  const auto log = [] { return TheFolder().Log("report"); };
  deploy("one", "web:1");
  ASSERT_OK(TheSuite().StartReconciler(
      "report", Grant("report", "[]", true),
      sandbox::PythonProgram(TheSuite(), "examples/image_report/service.py")));
  ASSERT_EVENTUALLY(log(), HasSubstr("cannot list deployments"));
  Grant("report",
        "[{apiGroups: [apps], resources: [deployments], verbs: [list, watch]}]",
        true);
  ASSERT_EVENTUALLY(
      log(), EndsWith("{\"images\": {\"web:1\": 1}, \"stale\": \"\"}\n"));

  Kill("gateway");
  ASSERT_EVENTUALLY(
      log(), HasSubstr(R"({"images": {"web:1": 1}, "stale": "gateway: )"));
  Delete("Deployment/one");
  deploy("two", "web:2");
  StartService({"gateway"});
  ASSERT_EVENTUALLY(
      log(), EndsWith("{\"images\": {\"web:2\": 1}, \"stale\": \"\"}\n"));
  deploy("three", "web:2");
  ASSERT_EVENTUALLY(
      log(), EndsWith("{\"images\": {\"web:2\": 2}, \"stale\": \"\"}\n"));
  TheFolder().Stop("report");
}

}  // namespace
}  // namespace trimtab::rig
