// The example operator, in Python, over mutual TLS; and what every service
// does.
#include <sys/wait.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/rpc.h"
#include "integration_tests/rig/world.h"
#include "libs/sandbox/example.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;
using Code = absl::StatusCode;

constexpr char kHealthCheck[] = R"(
import sys, grpc
trust = grpc.ssl_channel_credentials(open(sys.argv[2], "rb").read())
print(grpc.secure_channel(sys.argv[1], trust).unary_unary("/grpc.health.v1.Health/Check")(b"").hex())
)";

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

class WebsiteTest : public WorldTest {
 protected:
  static void SetUpTestSuite() {
    StartService({"certificates"});
    StartService({"gateway"});
    StartService({"orchestrator"});
    StartService({"admission"});
    ASSERT_OK(sandbox::StartWebsiteReconciler(TheSuite()));
    ASSERT_OK(TheSuite().plane().Apply(
        json::Serialize(sandbox::WebsiteController(TheSuite()).value())));
  }

  void MakeSite(const std::string& spec = "{content: one}") {
    Apply("{kind: Website, metadata: {name: site}, spec: " + spec + "}");
    ASSERT_EVENTUALLY(Ready("Website/site"), StartsWith("True"));
  }
};

TEST_F(WebsiteTest, ANewOneCostsFourWritesAsTheControllersAccount) {
  const Audit audit;
  MakeSite();
  AwaitRest("websites");
  EXPECT_EQ(Field("ConfigMap/site", "/data/index.html"), "one");
  EXPECT_EQ(Field("Deployment/site", "/spec/replicas"), "1");
  EXPECT_EQ(Field("Service/site", "/metadata/ownerReferences/0/uid"),
            Uid("Website/site"));
  EXPECT_EQ(Field("Website/site", "/status/url"),
            "http://site." + name_ + ".svc");
  std::vector<std::string> writes = audit.Writes();
  std::erase_if(writes, [](const std::string& it) {
    return it.find("controllers/") != it.npos;
  });
  EXPECT_THAT(writes, UnorderedElementsAre("patch configmaps site 201",
                                           "patch deployments site 201",
                                           "patch services site 201",
                                           "patch websites/status site 200"));
  EXPECT_THAT(audit.Writers(), Each(HasSubstr("trimtab-gateway as ")));
  EXPECT_THAT(audit.Writers(),
              ::testing::Contains(
                  HasSubstr("as system:serviceaccount:operators:websites"))
                  .Times(4));
}

TEST_F(WebsiteTest, EditsConvergeAndTouchOnlyWhatChanged) {
  MakeSite();
  AwaitRest("websites");
  const Audit audit;
  MakeSite("{content: two}");
  AwaitRest("websites");
  EXPECT_THAT(audit.Writes(), ElementsAre("patch configmaps site 200",
                                          "patch websites/status site 200"));
  MakeSite("{content: two, replicas: 3, image: 'httpd:2'}");
  EXPECT_EQ(Field("ConfigMap/site", "/data/index.html"), "two");
  EXPECT_EQ(Field("Deployment/site", "/spec/replicas"), "3");
  EXPECT_EQ(Field("Deployment/site", "/spec/template/spec/containers/0/image"),
            "httpd:2");
}

TEST_F(WebsiteTest, AnyTextSurvives) {
  const std::string text =
      "a\u0085b\u2028c\x7f\uFEFF \U0001F600 \"$(x)\" <&>\r\n\t: - #";
  json::Value site = Yaml("{kind: Website, metadata: {name: site}}");
  json::Ensure(site, {"spec", "content"}) = text;
  ASSERT_OK(TryApply(site));
  ASSERT_EVENTUALLY(Field("ConfigMap/site", "/data/index.html"), text);
}

TEST_F(WebsiteTest, DriftIsRepairedAndOthersFieldsStay) {
  MakeSite();
  Patch("ConfigMap/site", "{data: {index.html: defaced, theirs: kept}}");
  ASSERT_EVENTUALLY(Field("ConfigMap/site", "/data"),
                    R"({"index.html":"one","theirs":"kept"})");
  Patch("Deployment/site", "{spec: {replicas: 7}}", "scale");
  ASSERT_EVENTUALLY(Field("Deployment/site", "/spec/replicas"), "1");
  Patch("Deployment/site",
        "{spec: {template: {spec: {containers: [{name: web, image: "
        "nginx:1.29-alpine}]}}}}");
  ASSERT_EVENTUALLY(
      Field("Deployment/site",
            "/spec/template/spec/containers/0/ports/0/containerPort"),
      "80");
  const std::string uid = Uid("Service/site");
  Patch("Service/site", "{metadata: {labels: null}}");
  ASSERT_EVENTUALLY(
      Field("Service/site", "/metadata/labels/trimtab.io~1parent"), "site");
  EXPECT_EQ(Uid("Service/site"), uid);
  Delete("Service/site");
  ASSERT_EVENTUALLY(Uid("Service/site"), AllOf(Not(""), Not(uid)));
}

TEST_F(WebsiteTest, AChildsStatusReachesTheParent) {
  MakeSite();
  Patch("Deployment/site", "{status: {replicas: 1, readyReplicas: 1}}",
        "status");
  ASSERT_EVENTUALLY(Field("Website/site", "/status/readyReplicas"), "1");
}

TEST_F(WebsiteTest, TheServiceFollowsExpose) {
  MakeSite();
  MakeSite("{content: one, expose: false}");
  EXPECT_FALSE(Exists("Service/site"));
  EXPECT_EQ(Field("Website/site", "/status/url"), "");
  EXPECT_TRUE(Exists("Deployment/site"));
  MakeSite();
  EXPECT_TRUE(Exists("Service/site"));
}

TEST_F(WebsiteTest, DeletionTakesTheChildrenAndNoneComesBack) {
  MakeSite();
  EXPECT_EQ(Field("Website/site", "/metadata/finalizers"), "");
  AwaitRest("websites");
  const Audit audit;
  Delete("Website/site");
  for (const char* kind : {"ConfigMap", "Deployment", "Service"})
    ASSERT_EVENTUALLY(Names(kind), IsEmpty());
  AwaitRest("websites");
  EXPECT_THAT(audit.Writes(), IsEmpty());
}

TEST_F(WebsiteTest, NoRestartCausesAWrite) {
  MakeSite();
  AwaitRest("websites");
  const Audit audit;
  for (const char* service : {"gateway", "orchestrator"}) {
    for (const absl::Duration grace :
         {absl::Seconds(30), absl::ZeroDuration()}) {
      TheFolder().Stop(service, grace);
      StartService({service});
      AwaitRest("websites");
      AwaitRest("controllers");
    }
  }
  EXPECT_THAT(audit.Writes(), IsEmpty());
  MakeSite("{content: two}");
}

TEST_F(WebsiteTest, AReconcilerThatIsDownIsNamedAndNothingIsDeleted) {
  MakeSite();
  Kill("websites");
  Apply(
      "{kind: Website, metadata: {name: site}, spec: {content: one, expose: "
      "false}}");
  ASSERT_EVENTUALLY(Ready("Website/site"),
                    AllOf(StartsWith("False ReconcilerUnreachable"),
                          HasSubstr(AddressOf("websites"))));
  EXPECT_TRUE(Exists("Service/site"));
  EXPECT_NE(Field("Website/site", "/status/url"), "");
  ASSERT_OK(sandbox::StartWebsiteReconciler(TheSuite()));
  ASSERT_EVENTUALLY(Ready("Website/site"), StartsWith("True"));
  EXPECT_FALSE(Exists("Service/site"));
}

TEST_F(WebsiteTest, EveryRpcRefusesACallerWithoutATokenTheAudienceOrTheRight) {
  MakeSite();
  const kube::ServiceAccount nobody = Grant("nobody", "[]");
  const std::string site =
      "kind: {apiVersion: v1, kind: ConfigMap}, namespace: $N";
  const std::string gateway = "trimtab.gateway.v1.Gateway/";
  const std::string orchestrator = "trimtab.orchestrator.v1.Orchestrator/";
  const std::string certificates = "trimtab.certificates.v1.Certificates/";
  const std::string admission = "trimtab.admission.v1.Admission/";
  const auto process_of = [](const std::string& method) -> std::string {
    return std::vector<std::string>(absl::StrSplit(method, '.')).at(1);
  };
  const std::vector<std::pair<std::string, std::string>> calls = {
      {gateway + "Watch", "{query: {" + site + "}}"},
      {gateway + "Get", "{name: site, " + site + "}"},
      {gateway + "Get", "{name: site, allowCached: true, " + site + "}"},
      {gateway + "List", "{query: {" + site + "}}"},
      {gateway + "List",
       "{allowCached: true, query: {labelSelector: "
       "trimtab.io/controller=websites, " +
           site + "}}"},
      {gateway + "Write",
       "{writes: [{verb: VERB_DELETE, name: site, " + site + "}]}"},
      {gateway + "Describe", "{kind: {apiVersion: v1, kind: Pod}}"},
      {gateway + "Abandon", "{finalizer: trimtab.io/websites, " + site + "}"},
      {gateway + "Probe", "{cluster: any}"},
      {gateway + "Survey", "{cluster: any}"},
      {orchestrator + "ListControllers", "{}"},
      {orchestrator + "StartController", "{name: websites}"},
      {orchestrator + "StopController", "{name: websites}"},
      {orchestrator + "Trigger", "{controller: websites}"},
      {orchestrator + "Wake", "{namespace: $N, service: site}"},
      {orchestrator + "Explain",
       "{controller: websites, namespace: $N, name: site}"},
      {certificates + "Issue", "{authority: other}"},
      {certificates + "WatchBundle", "{authority: other}"},
      {certificates + "Acknowledge", "{authority: other, instance: a}"},
      {certificates + "Rotate", "{authority: trimtab}"},
      {certificates + "Validate", "{}"},
      {admission + "Evaluate", "{hook: any}"}};
  const std::string uid = Uid("ConfigMap/site");
  for (const auto& [method, request] : calls) {
    SCOPED_TRACE(method);
    const std::string process = process_of(method);
    const auto call = [&](const std::string& token) {
      return Rpc(process, method, token, Yaml(request));
    };
    EXPECT_THAT(call(""), Fails(Code::kUnauthenticated, "Bearer"));
    EXPECT_THAT(call(TheSuite().plane().Token(nobody, "").value()),
                Fails(Code::kUnauthenticated, "audience"));
    if (method.ends_with("Describe")) continue;
    const auto answer = call(TokenOf(nobody));
    if (method.ends_with("Watch")) {
      EXPECT_EQ(json::StringAt(answer.value(), {"state"}), "STATE_FORBIDDEN");
      EXPECT_THAT(json::ArrayAt(*answer, {"events"}), IsEmpty());
    } else if (method.ends_with("Write")) {
      EXPECT_EQ(json::IntAt(json::ArrayAt(answer.value(), {"results"}).at(0),
                            {"code"}),
                7);
    } else {
      EXPECT_THAT(answer, Fails(Code::kPermissionDenied, "nobody"));
    }
  }
  EXPECT_EQ(Uid("ConfigMap/site"), uid);
  // A new RPC must join the table.
  for (const std::string& service :
       {gateway, orchestrator, certificates, admission}) {
    const std::string process = process_of(service);
    const std::string methods =
        os::Output(
            {{"grpcurl", "-cacert", TheSuite().ca_file(), AddressOf(process),
              "list", service.substr(0, service.size() - 1)}})
            .value();
    for (const std::string_view method :
         absl::StrSplit(methods, '\n', absl::SkipEmpty())) {
      EXPECT_THAT(calls, ::testing::Contains(::testing::Key(absl::StrCat(
                             service, method.substr(method.rfind('.') + 1)))));
    }
  }
}

TEST_F(WebsiteTest, ServicesReportHealthMetricsAndJsonLogsAndEndCleanly) {
  MakeSite();
  EXPECT_GE(Metric("gateway",
                   "trimtab_gateway_cached_objects{api_version=\"apps/v1\""),
            1);
  EXPECT_GE(Metric("orchestrator",
                   "trimtab_controller_writes_total{controller=\"websites\"}"),
            4);
  for (const char* service :
       {"admission", "orchestrator", "gateway", "certificates"}) {
    EXPECT_EQ(TheSuite().Fetch(service, "/healthz").value(), "ok\n");
    EXPECT_GT(Metric(service, "process_resident_memory_bytes"), 1e6);
    // The reply's field 1 is 1, which is SERVING.
    EXPECT_EQ(os::Output({{"python", "-c", kHealthCheck, AddressOf(service),
                           TheSuite().ca_file()}})
                  .value(),
              "0801\n");
    EXPECT_FALSE(os::Output({{"grpcurl", "-plaintext", "-connect-timeout", "1",
                              AddressOf(service), "list"}})
                     .ok());
    const os::Process process = TheFolder().Find(service);
    process.Signal(SIGTERM);
    int status = -1;
    waitpid(process.id, &status, 0);
    EXPECT_EQ(status, 0);
    const std::string log = TheFolder().Log(service);
    for (const std::string_view line :
         absl::StrSplit(log, '\n', absl::SkipEmpty())) {
      EXPECT_EQ(
          json::StringAt(json::Parse(line).value_or(nullptr), {"service"}),
          service)
          << line;
    }
    EXPECT_THAT(log, Not(HasSubstr("eyJ"))) << "a token is in the log";
  }
  EXPECT_EQ(Field("Lease/trimtab-system/trimtab-orchestrator",
                  "/spec/holderIdentity"),
            "");
  SetUpTestSuite();
}

TEST_F(WebsiteTest, AnUnknownBuiltInNameIsAnErrorAndAKnownOneCanBeSwitchedOff) {
  EXPECT_THAT(
      TheSuite().Start({"orchestrator",
                        "typo",
                        {"--controllers=*,-contrlers", "--class=other"}}),
      Fails(Code::kUnavailable, "there is no built-in controller"));
  StartService({"orchestrator",
                "idle",
                {"--controllers=*,-controllers", "--class=other"}});
  EXPECT_EQ(json::StringAt(InfoOf("controllers", "idle"), {"reason"}),
            "SwitchedOff");
  Kill("idle");
}

}  // namespace
}  // namespace trimtab::rig
