// Certificates and their Secrets, with each backend.
#include "integration_tests/rig/certificates.h"

#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/handshakes.h"
#include "integration_tests/rig/hooks.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;
using Code = absl::StatusCode;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

constexpr char kOtherName[] = "--force-renew-annotation=example.com/renew";
constexpr char kWorkload[] =
    "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "
    "spec: {containers: [{name: c, image: i}]}}";

class CertificatesTest : public CertificateFixture {
 protected:
  static void SetUpTestSuite() {
    StartCertificates({kOtherName});
    StartService({"gateway"});
  }

  static void Restart() {
    StartCertificates({kOtherName});
    AwaitCertificatesAtRest();
  }

  // "REVISION REASON".
  std::string Issued(const std::string& name = "web") const {
    const json::Value status = json::At(Get("Certificate/" + name), {"status"});
    return absl::StrCat(json::IntAt(status, {"revision"}), " ",
                        json::StringAt(status, {"reason"}));
  }

  std::string Save(const std::string& secret) const {
    std::string folder = TheFolder().Path(name_ + "-" + secret);
    std::filesystem::create_directories(folder);
    for (const auto& [file, text] : Data(secret))
      EXPECT_TRUE(os::WriteFile(absl::StrCat(folder, "/", file), text).ok());
    return folder;
  }

  void ExpectEveryoneAccepts(const std::string& name) const {
    const std::string folder = Save(name);
    for (const char* purpose : {"sslserver", "sslclient"}) {
      EXPECT_EQ(
          os::Output({{"openssl", "verify", "-x509_strict", "-purpose", purpose,
                       "-CAfile", "ca.crt", "-untrusted", "tls.crt", "tls.crt"},
                      {},
                      folder})
              .status(),
          absl::OkStatus());
    }
    const std::string host = absl::StrCat(name, ".", name_, ".svc");
    const auto answer = os::Output(
        {{"python", TheSuite().root() + "/integration_tests/rig/tls_server.py",
          folder, TheFolder().host(), host}});
    ASSERT_OK(answer);
    EXPECT_THAT(*answer, HasSubstr(host));
  }
};

TEST_F(CertificatesTest, AnIssuanceTakesTwoWritesAndARestartNone) {
  Authority("{objectTemplate: {labels: {team: pki}}}");
  AwaitCertificatesAtRest();
  const Audit audit;
  ReadyCertificate("web", "{secretTemplate: {annotations: {note: mine}}}");
  Restart();
  EXPECT_THAT(audit.Writes(), ElementsAre("patch secrets web 201",
                                          "patch certificates/status web 200"));
  EXPECT_EQ(Field("Secret/web", "/type"), "kubernetes.io/tls");
  EXPECT_THAT(Data("web"),
              ElementsAre(Key("ca.crt"), Key("tls.crt"), Key("tls.key")));
  EXPECT_EQ(Field("Secret/web", "/metadata/annotations/note"), "mine");
  EXPECT_EQ(
      Field("Secret/trimtab-system/trimtab-ca-$N", "/metadata/labels/team"),
      "pki");
  EXPECT_EQ(Metric("certificates",
                   "trimtab_certificate_expiry_timestamp_seconds{name=\"web\","
                   "namespace=\"" +
                       name_),
            absl::ToUnixSeconds(Leaf("web").validity().not_after));

  // Metadata follows the spec, with the same leaf.
  Authority("{objectTemplate: {labels: {team: other}}}");
  ASSERT_EVENTUALLY(Field("Secret/web", "/metadata/labels/team"), "other");
  EXPECT_EQ(Issued(), "1 Missing");
  Delete("Certificate/web");
  ASSERT_EVENTUALLY(Exists("Secret/web"), false);
}

TEST_F(CertificatesTest, OpenSslGoAndPythonAcceptEveryKindOfKey) {
  int epoch = -2;
  for (const char* key : {"{algorithm: ECDSA, size: 384}", "{algorithm: RSA}",
                          "{algorithm: Ed25519}"}) {
    SCOPED_TRACE(key);
    epoch += 3;
    Authority(absl::StrCat("{privateKey: ", key,
                           ", rotation: {overlap: 0s}, grants: [{ipRanges: "
                           "[10.0.0.0/8], uris: ['*']}]}"));
    ASSERT_EVENTUALLY(Step(), absl::StrCat("Stable ", epoch));
    ReadyCertificate("plain");
    ReadyCertificate(
        "full", absl::StrCat("{privateKey: ", key,
                             ", commonName: full.$N.svc, ipAddresses: "
                             "[10.0.0.1], uris: ['urn:a:b'], subject: "
                             "{organizations: [Söhne], countries: [DE]}}"));
    ExpectEveryoneAccepts("plain");
    ExpectEveryoneAccepts("full");
    EXPECT_EQ(Leaf("full").profile().SubjectText(),
              "C=DE, O=Söhne, CN=full." + name_ + ".svc");
  }
}

TEST_F(CertificatesTest, EachReissueNamesItsReason) {
  Authority();
  ReadyCertificate("web");
  ReadyCertificate("other");
  const auto foreign = TheSuite()
                           .plane()
                           .MakeLeaf({.dns_names = {"web." + name_ + ".svc"}})
                           .value();
  SetData("web", {{"tls.crt", "rubbish"}});
  ASSERT_EVENTUALLY(Issued(), "2 Damaged");
  SetData("web", {{"tls.key", Data("other")["tls.key"]}});
  ASSERT_EVENTUALLY(Issued(), "3 KeyMismatch");
  SetData("web",
          {{"tls.crt", foreign.certificate_pem}, {"tls.key", foreign.key_pem}});
  ASSERT_EVENTUALLY(Issued(), "4 WrongSigner");
  Delete("Secret/web");
  ASSERT_EVENTUALLY(Issued(), "5 Missing");
  SetData("web", {{"ca.crt", foreign.certificate_pem}});
  ASSERT_EVENTUALLY(Data("web")["ca.crt"], Data("other")["ca.crt"]);
  ReadyCertificate("web", "{dnsNames: [www.$N.svc]}");
  EXPECT_EQ(Issued(), "6 NamesChanged");
  ReadyCertificate("web",
                   "{dnsNames: [www.$N.svc], duration: 3s, renewBefore: 2s}");
  // More often than repairs may be.
  ASSERT_EVENTUALLY(json::IntAt(Get("Certificate/web"), {"status", "revision"}),
                    ::testing::Ge(10));
  EXPECT_THAT(Issued(), HasSubstr("Expiring"));
  EXPECT_THAT(Field("Certificate/web", "/status/conditions"),
              Not(HasSubstr("IssuanceLimited")));
  Delete("Certificate/web");
}

TEST_F(CertificatesTest,
       ASecretHasOneOwnerAndAFightOverItEndsEvenAcrossARestart) {
  Authority();
  Create("{kind: Secret, metadata: {name: theirs}, stringData: {a: b}}");
  ASSERT_OK(TryApply(MakeCertificate("theirs")));
  ASSERT_EVENTUALLY(Ready("Certificate/theirs"),
                    StartsWith("False ChildConflict"));
  EXPECT_THAT(Data("theirs"), ElementsAre(Key("a")));
  ReadyCertificate("web");
  ASSERT_OK(TryApply(MakeCertificate("second", "{secretName: web}")));
  ASSERT_EVENTUALLY(
      Ready("Certificate/second"),
      AllOf(StartsWith("False ChildConflict"), HasSubstr("Certificate web")));
  EXPECT_THAT(Leaf("web").profile().dns_names, ElementsAre(StartsWith("web.")));

  for (int revision = 2; revision <= 6; ++revision) {
    if (revision == 4) Restart();
    SetData("web", {{"tls.crt", "rubbish"}});
    ASSERT_EVENTUALLY(Issued(), absl::StrCat(revision, " Damaged"));
  }
  SetData("web", {{"tls.crt", "rubbish"}});
  ASSERT_EVENTUALLY(Ready("Certificate/web"),
                    StartsWith("False IssuanceLimited"));
  Restart();
  EXPECT_EQ(Data("web")["tls.crt"], "rubbish");
  EXPECT_THAT(TrimtabAsAdmin({"cert", "inspect", "web", "-n", name_}),
              AllOf(HasSubstr("IssuanceLimited"), HasSubstr("no: tls.crt")));
  EXPECT_THAT(TrimtabAsAdmin({"cert", "renew", "web", "-n", name_}),
              AllOf(HasSubstr("Renewed"), HasSubstr("7 (Damaged)")));

  // Those that never had a Secret hold no rotation up.
  Authority("{rotation: {overlap: 0s}}");
  Ask("force-rotate");
  ASSERT_EVENTUALLY(Step(), "Stable 4");
  Delete("Certificate/theirs");
  Delete("Certificate/second");
}

TEST_F(CertificatesTest, ARefusedSpecSaysWhyAndLeavesTheLastGoodSecret) {
  ASSERT_OK(TryApply(MakeCertificate("web")));
  ASSERT_EVENTUALLY(Ready("Certificate/web"),
                    StartsWith("False AuthorityNotFound"));
  Authority("{namespaceSelector: {matchLabels: {pki: $N}}}");
  ASSERT_EVENTUALLY(Ready("Certificate/web"),
                    StartsWith("False NamespaceNotSelected"));
  Patch("Namespace/$N", "{metadata: {labels: {pki: $N}}}");
  ASSERT_EVENTUALLY(Ready("Certificate/web"), StartsWith("True"));
  const std::string version = Field("Secret/web", "/metadata/resourceVersion");
  for (const auto& [spec, refusal] :
       {std::pair{"{dnsNames: [kubernetes.default.svc]}",
                  "False NameNotAllowed: the CertificateAuthority"},
        {"{uris: ['spiffe://cluster.local/ns/$N/sa/default']}",
         "False NameNotAllowed"},
        {"{duration: 1h, renewBefore: 2h}", "False InvalidSpec: renewBefore"},
        {"{subject: {countries: [Germany]}}",
         "False InvalidSpec: the subject's C"},
        {"{secretName: moved, privateKey: {algorithm: RSA, size: 1024}}",
         "False InvalidSpec: privateKey"}}) {
    ASSERT_OK(TryApply(MakeCertificate("web", spec)));
    ASSERT_EVENTUALLY(Ready("Certificate/web"), StartsWith(refusal));
  }
  EXPECT_EQ(Field("Secret/web", "/metadata/resourceVersion"), version);
  EXPECT_THAT(TryApply(MakeCertificate("web", "{authority: other}")),
              Fails(Code::kInvalidArgument, "cannot change"));
  ReadyCertificate("web", "{secretName: moved}");
  ASSERT_EVENTUALLY(Names("Secret"), ElementsAre("moved"));
}

TEST_F(CertificatesTest, NamingAnAccountTakesTheRightToImpersonateIt) {
  Authority();
  const auto tenant = Gateway(TokenOf(Grant(
      "tenant",
      R"([{apiGroups: [trimtab.io], resources: [certificates], verbs: ['*']},
      {apiGroups: [''], resources: [serviceaccounts], resourceNames: [web], verbs: [impersonate]}])")));
  const auto as = [&](const std::string& account) {
    const json::Value object = MakeCertificate(
        "web", absl::StrCat("{serviceAccountName: ", account,
                            ", uris: ['spiffe://cluster.local/ns/$N/sa/",
                            account, "']}"));
    return Send(*tenant, WriteOf(api::Write::VERB_APPLY, "Certificate/web",
                                 json::Serialize(object)));
  };
  EXPECT_THAT(as("admin"), Fails(Code::kPermissionDenied,
                                 "may not impersonate the ServiceAccount " +
                                     name_ + "/admin"));
  ASSERT_OK(as("web"));
  ASSERT_EVENTUALLY(Ready("Certificate/web"), StartsWith("True"));
  EXPECT_THAT(Leaf("web").profile().uris,
              ElementsAre("spiffe://cluster.local/ns/" + name_ + "/sa/web"));
}

TEST_F(CertificatesTest, AForceAnnotationIsHonouredExactlyOnce) {
  Authority();
  ReadyCertificate("web");
  const std::string ca = Data("web")["ca.crt"];
  Patch("Certificate/web",
        "{metadata: {annotations: {example.com/renew: 'true'}}}");
  ASSERT_EVENTUALLY(Issued(), "2 Forced");
  Ask("force-renew");
  ASSERT_EVENTUALLY(Issued(), "3 Forced");
  Patch("Certificate/web", "{status: null}", "status");
  Patch("Certificate/web",
        "{metadata: {annotations: {example.com/renew: null}}}");
  Restart();
  EXPECT_EQ(Issued(), "3 Forced");
  Patch("Certificate/web",
        "{metadata: {annotations: {example.com/renew: 'true'}}}");
  ASSERT_EVENTUALLY(Issued(), "4 Forced");
  EXPECT_EQ(Data("web")["ca.crt"], ca);
}

TEST_F(CertificatesTest,
       EachPodOfAStatefulSetGetsItsOwnAndScalingLeavesTheOthers) {
  Authority();
  Grant("reader", "[]");
  Apply(
      absl::StrCat("{kind: StatefulSet, metadata: {name: db}, spec: "
                   "{serviceName: peers, replicas: 2, ",
                   kWorkload, "}}"));
  ASSERT_OK(TryApply(MakeCertificate(
      "db", "{serviceAccountName: reader, perPod: {statefulSet: db}}")));
  ASSERT_EVENTUALLY(Ready("Certificate/db"), StartsWith("False Forbidden"));
  Grant("reader",
        "[{apiGroups: [apps], resources: [statefulsets], verbs: [get]}]");
  Patch("StatefulSet/db", "{metadata: {labels: {touched: it}}}");
  ASSERT_EVENTUALLY(Ready("Certificate/db"), StartsWith("True"));
  auto before = Data("db");
  const pki::Holder pod =
      pki::Holder::Parse({before["db-1.crt"], before["db-1.key"]}).value();
  EXPECT_THAT(pod.certificate.profile().dns_names,
              UnorderedElementsAre(
                  "db." + name_ + ".svc", "db-1.peers." + name_ + ".svc",
                  "db-1.peers." + name_ + ".svc.cluster.local"));
  EXPECT_NE(before["db-0.key"], before["db-1.key"]);
  Patch("StatefulSet/db", "{spec: {replicas: 3}}");
  ASSERT_EVENTUALLY(Data("db"), Contains(Key("db-2.key")));
  EXPECT_THAT(Data("db"), ::testing::IsSupersetOf(before));
  Patch("StatefulSet/db", "{spec: {replicas: 2}}");
  ASSERT_EVENTUALLY(Data("db"), before);
  Delete("StatefulSet/db");
  ASSERT_EVENTUALLY(Ready("Certificate/db"), HasSubstr("does not exist"));
  EXPECT_EQ(Data("db"), before);
  // Its pods may still run, and every leaf is renewed with the shared one.
  SetData("db", {{"tls.crt", "rubbish"}});
  ASSERT_EVENTUALLY(Data("db")["db-1.crt"],
                    AllOf(StartsWith("-----"), Not(before["db-1.crt"])));
}

TEST_F(CertificatesTest,
       NamedWorkloadsRestartAsTheAccountAndEachGateWaitsForTheirRollout) {
  Authority();
  Grant("roller",
        "[{apiGroups: [apps], resources: [deployments], verbs: [get]}]");
  Apply(absl::StrCat("{kind: Deployment, metadata: {name: nginx}, spec: {",
                     kWorkload, "}}"));
  const Audit audit;
  ReadyCertificate("web",
                   "{serviceAccountName: roller, restart: [{kind: Deployment, "
                   "name: nginx}]}");
  ASSERT_EVENTUALLY(
      Field("Certificate/web", "/status/conditions"),
      AllOf(HasSubstr("RestartFailed"), HasSubstr("cannot patch")));
  Grant("roller",
        "[{apiGroups: [apps], resources: [deployments], verbs: [get, patch]}]");
  Patch("Deployment/nginx", "{metadata: {labels: {touched: it}}}");
  int generation = 2;
  const auto roll_out = [&] {
    Patch("Deployment/nginx",
          absl::StrCat("{status: {observedGeneration: ", generation,
                       ", replicas: 1, updatedReplicas: 1, readyReplicas: 1, "
                       "availableReplicas: 1}}"),
          "status");
  };
  ASSERT_EVENTUALLY(Field("Deployment/nginx", "/metadata/generation"), "2");
  EXPECT_THAT(
      audit.Writers(),
      Contains(HasSubstr(" as system:serviceaccount:" + name_ + ":roller")));
  roll_out();
  ASSERT_EVENTUALLY(Field("Certificate/web", "/status/conditions"),
                    HasSubstr("Every workload runs"));

  Ask("force-rotate");
  for (const char* step : {"Distribute 2", "Rotate 3", "Converge 4"}) {
    ++generation;
    ASSERT_EVENTUALLY(Field("Deployment/nginx", "/metadata/generation"),
                      absl::StrCat(generation));
    ASSERT_EVENTUALLY(Status("laggards"), HasSubstr("Deployment " + name_ +
                                                    "/nginx is rolling out"));
    ASSERT_EVENTUALLY(Step(), step);
    roll_out();
  }
  ASSERT_EVENTUALLY(Step(), "Stable 4");
  Restart();
  EXPECT_EQ(Field("Deployment/nginx", "/metadata/generation"), "5");
}

TEST_F(CertificatesTest, YourOwnCaIsValidatedAndNeverWritten) {
  const std::string folder = TheFolder().Path(name_);
  std::filesystem::create_directories(folder);
  const auto make = [&](const std::string& name,
                        std::vector<std::string> more) {
    more.insert(more.begin(), {"openssl",   "req",
                               "-x509",     "-config",
                               "/dev/null", "-newkey",
                               "rsa:2048",  "-noenc",
                               "-subj",     "/CN=" + name,
                               "-keyout",   name + ".key",
                               "-out",      name + ".crt",
                               "-addext",   "basicConstraints=critical,CA:TRUE",
                               "-addext",   "keyUsage=critical,keyCertSign",
                               "-addext",   "subjectKeyIdentifier=hash"});
    EXPECT_EQ(os::Output({more, {}, folder}).status(), absl::OkStatus());
    return pki::KeyPair{
        os::ReadFile(absl::StrCat(folder, "/", name, ".crt")).value(),
        os::ReadFile(absl::StrCat(folder, "/", name, ".key")).value()};
  };
  const pki::KeyPair root = make("root", {});
  const pki::KeyPair mine =
      make("mine",
           {"-CA", "root.crt", "-CAkey", "root.key", "-addext",
            "authorityKeyIdentifier=keyid", "-addext",
            "nameConstraints=critical,excluded;DNS:banned." + name_ + ".svc"});
  const std::string secret = "trimtab-system/" + name_;
  Apply("{kind: Secret, metadata: {name: $N, namespace: trimtab-system}}");
  SetData(secret, {{"tls.crt", mine.certificate_pem},
                   {"tls.key", mine.key_pem},
                   {"ca.crt", root.certificate_pem}});
  const Audit audit;
  Authority("{backend: secret, secret: {name: $N}, rotation: null}");
  ReadyCertificate("web");
  ExpectEveryoneAccepts("web");
  EXPECT_EQ(Data("web")["ca.crt"], root.certificate_pem);
  EXPECT_EQ(
      Leaf("web").validity().not_after,
      pki::Certificate::Parse(mine.certificate_pem)->validity().not_after);
  ASSERT_OK(TryApply(MakeCertificate("banned")));
  ASSERT_EVENTUALLY(Ready("Certificate/banned"),
                    StartsWith("False NotVerified"));

  const auto good = Data("web");
  const pki::KeyPair expired =
      pki::MakeAuthority(
          {.subject = {{"CN", "old"}}}, {},
          pki::Validity::From(absl::Now() - absl::Hours(9), absl::Hours(1)))
          ->Pem();
  for (const auto& [pair, trust, cause] :
       {std::tuple{pki::KeyPair{mine.certificate_pem, root.key_pem},
                   root.certificate_pem, "not that of"},
        {expired, "", "has expired"},
        {{good.at("tls.crt"), good.at("tls.key")},
         root.certificate_pem,
         "not a CA"},
        {mine, "", "not valid under a root"}}) {
    SetData(secret, {{"tls.crt", pair.certificate_pem},
                     {"tls.key", pair.key_pem},
                     {"ca.crt", trust}});
    ASSERT_EVENTUALLY(
        Ready(authority_),
        AllOf(StartsWith("False AuthorityNotReady"), HasSubstr(cause)));
    ASSERT_EVENTUALLY(Ready("Certificate/web"), HasSubstr(cause));
    EXPECT_EQ(Data("web"), good);
  }
  SetData(secret,
          {{"tls.crt", root.certificate_pem}, {"tls.key", root.key_pem}});
  ASSERT_EVENTUALLY(Issued(), "2 WrongSigner");
  EXPECT_THAT(audit.Writes(), Not(Contains(HasSubstr("secrets " + name_))));
  EXPECT_THAT(
      TrimtabAsAdmin({"ca", "rotate", name_}),
      HasSubstr(
          "exit 1: trimtab: only an authority with the backend selfManaged"));
}

TEST_F(CertificatesTest, CertManagersObjectsFitItsOwnSchemas) {
  Apply(
      "{kind: CertificateAuthority, metadata: {name: $N}, spec: {backend: "
      "certManager, certManager: {namespace: $N}}}");
  ASSERT_EVENTUALLY(Ready(authority_), AllOf(StartsWith("False KindNotServed"),
                                             HasSubstr("cert-manager.io")));
  const std::string data = os::Environment("TRIMTAB_PEER_DATA");
  if (data.empty()) {
    Delete(authority_);
    GTEST_SKIP() << "TRIMTAB_PEER_DATA is not set";
  }
  for (const char* plural : {"certificates", "issuers", "clusterissuers"})
    ASSERT_OK(TheSuite().plane().Apply(
        os::ReadFile(
            absl::StrCat(data, "/crds/cert-manager.io_", plural, ".yaml"))
            .value()));
  // An apply with a field that the schema lacks fails, so what arrives is
  // whole.
  const auto theirs = [&](const std::string& object) {
    return json::Parse(TheSuite()
                           .plane()
                           .Kubectl({"get", "-n", name_, "-o", "json", object})
                           .value_or("null"))
        .value();
  };
  const auto report = [&](const std::string& object, const std::string& more) {
    ASSERT_EVENTUALLY(theirs(object).is_null(), false);
    ASSERT_OK(TheSuite().plane().Kubectl(
        {"patch", "-n", name_, object, "--subresource=status", "--type=merge",
         "-p",
         R"({"status":{)" + more +
             R"("conditions":[{"type":"Ready","status":"True","message":"fine"}]}})"}));
  };
  Ask("force-rotate");
  report("clusterissuer/trimtab-" + name_, "");
  ASSERT_EVENTUALLY(Ready(authority_), StartsWith("True"));
  EXPECT_THAT(Status("conditions"), HasSubstr("ForceUnsupported"));
  const json::Value ca =
      theirs("certificates.cert-manager.io/trimtab-" + name_);
  EXPECT_TRUE(json::BoolAt(ca, {"spec", "isCA"}));
  EXPECT_EQ(json::StringAt(theirs("clusterissuer/trimtab-" + name_),
                           {"spec", "ca", "secretName"}),
            json::StringAt(ca, {"spec", "secretName"}));

  ASSERT_OK(TryApply(
      MakeCertificate("web",
                      "{subject: {organizations: [Shop]}, usages: [server "
                      "auth], secretTemplate: {labels: {a: b}}}")));
  ASSERT_EVENTUALLY(Ready("Certificate/web"),
                    StartsWith("False WaitingForCertManager"));
  EXPECT_EQ(json::At(theirs("certificates.cert-manager.io/web"), {"spec"}),
            Yaml(R"({
      secretName: web, dnsNames: [web.$N.svc], subject: {organizations: [Shop]}, usages: [digital signature, server auth],
      duration: 2160h, renewBefore: 720h, privateKey: {algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Always},
      secretTemplate: {labels: {a: b, trimtab.io/authority: $N}},
      issuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: trimtab-$N}})"));
  report("certificates.cert-manager.io/web",
         R"("notAfter":"2030-01-01T00:00:00Z",)");
  ASSERT_EVENTUALLY(Ready("Certificate/web"), StartsWith("True"));
  EXPECT_EQ(Field("Certificate/web", "/status/notAfter"),
            "2030-01-01T00:00:00Z");

  Create("{kind: Secret, metadata: {name: theirs}}");
  ASSERT_OK(TryApply(MakeCertificate("theirs")));
  ASSERT_EVENTUALLY(Ready("Certificate/theirs"),
                    StartsWith("False ChildConflict"));
  EXPECT_TRUE(theirs("certificates.cert-manager.io/theirs").is_null());
}

TEST_F(CertificatesTest, TrustIsPublishedAndInjectedAndFollowsARotation) {
  Patch("Namespace/$N", "{metadata: {labels: {trust: $N}}}");
  Apply(R"(
kind: ValidatingWebhookConfiguration
metadata: {name: $N, labels: {trimtab.io/inject-ca: $N}}
webhooks:
  - {name: a.example.com, clientConfig: {url: 'https://127.0.0.1:1'}, sideEffects: None, admissionReviewVersions: [v1]}
---
kind: MutatingWebhookConfiguration
metadata: {name: $N, labels: {trimtab.io/inject-ca: $N}}
webhooks:
  - {name: a.example.com, clientConfig: {url: 'https://127.0.0.1:1'}, sideEffects: None, admissionReviewVersions: [v1]}
---
kind: APIService
metadata: {name: v1.$N.example.com, labels: {trimtab.io/inject-ca: $N}}
spec: {group: $N.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $N, name: none}}
)");
  Define("LateConverted");
  const std::string crd =
      "CustomResourceDefinition/lateconverteds.late.trimtab.io";
  Patch(
      crd,
      R"({metadata: {labels: {trimtab.io/inject-ca: $N}}, spec: {conversion: {strategy: Webhook,
      webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}}}})");
  const auto expect_everywhere = [&](size_t authorities) {
    const std::string map = "ConfigMap/$N-ca-bundle";
    ASSERT_EVENTUALLY(pki::Certificate::ParseAll(Field(map, "/data/ca.crt"))
                          .value_or(std::vector<pki::Certificate>())
                          .size(),
                      authorities);
    const std::string trust = absl::Base64Escape(Field(map, "/data/ca.crt"));
    ASSERT_EVENTUALLY(Field("ValidatingWebhookConfiguration/$N",
                            "/webhooks/0/clientConfig/caBundle"),
                      trust);
    ASSERT_EVENTUALLY(Field("MutatingWebhookConfiguration/$N",
                            "/webhooks/0/clientConfig/caBundle"),
                      trust);
    ASSERT_EVENTUALLY(Field("APIService/v1.$N.example.com", "/spec/caBundle"),
                      trust);
    ASSERT_EVENTUALLY(
        Field(crd, "/spec/conversion/webhook/clientConfig/caBundle"), trust);
  };
  Authority("{bundle: {namespaceSelector: {matchLabels: {trust: $N}}}}");
  expect_everywhere(1);
  EXPECT_FALSE(Exists("ConfigMap/default/$N-ca-bundle"));
  Ask("force-rotate");
  expect_everywhere(2);
  ASSERT_EVENTUALLY(Status("unconfirmedCount"), "5");
  ASSERT_EVENTUALLY(Status("conditions"),
                    HasSubstr("gives unconfirmed consumers the overlap"));
  EXPECT_EQ(Step(), "Distribute 2");
  Authority(
      "{bundle: {namespaceSelector: {matchLabels: {trust: $N}}}, rotation: "
      "{overlap: 0s}}");
  ASSERT_EVENTUALLY(Step(), "Stable 4");
  expect_everywhere(1);
  Delete("APIService/v1.$N.example.com");
  Patch("Namespace/$N", "{metadata: {labels: {trust: null}}}");
  ASSERT_EVENTUALLY(Exists("ConfigMap/$N-ca-bundle"), false);
}

TEST_F(CertificatesTest,
       ACustomizerChangesTheSpecWithinThePolicyAndCannotCauseALoop) {
  std::atomic<int> calls = 0;
  const ScriptedHooks hooks(
      {name_, "hooks"},
      {.customize =
           [&](const std::string& text) -> absl::StatusOr<std::string> {
        const std::string name(
            json::StringAt(json::Parse(text).value(), {"metadata", "name"}));
        if (name == "failing") return absl::InternalError("no directory");
        if (name == "greedy") return R"({"dnsNames":["bank.example.com"]})";
        return absl::StrCat(R"({"subject":{"organizations":["Shop)",
                            name == "fickle" ? ++calls : 0, "\"]}}");
      }});
  Authority("{customizer: " + hooks.reference() + "}");
  ReadyCertificate("web");
  EXPECT_EQ(Leaf("web").profile().SubjectText(), "O=Shop0");
  for (const auto& [name, outcome] : {std::pair{"failing", "no directory"},
                                      {"greedy", "NameNotAllowed"},
                                      {"fickle", "IssuanceLimited"}}) {
    ASSERT_OK(TryApply(MakeCertificate(name)));
    ASSERT_EVENTUALLY(Ready(absl::StrCat("Certificate/", name)),
                      AllOf(StartsWith("False"), HasSubstr(outcome)));
    Delete(absl::StrCat("Certificate/", name));
  }
  Delete("Certificate/web");
}

TEST_F(CertificatesTest,
       ASignedRequestCarriesTheCallersIdAndNothingThatItAskedFor) {
  Authority("{issueDuration: 2h}");
  const kube::ServiceAccount account =
      Grant("app",
            "[{apiGroups: [trimtab.io], resources: [certificateauthorities], "
            "verbs: [issue]}]",
            true);
  const auto service = RegistrarFor(account);
  serving::certs::IssueRequest request;
  request.set_authority(name_);
  request.set_csr(os::Output({{"openssl", "req", "-new", "-config", "/dev/null",
                               "-newkey", "ed25519", "-noenc", "-keyout",
                               "/dev/null", "-subj", "/CN=admin", "-addext",
                               "subjectAltName=DNS:bank.example.com", "-addext",
                               "basicConstraints=CA:TRUE"}})
                      .value());
  const auto issued = service->Issue(request, {});
  ASSERT_OK(issued);
  const auto chain = pki::Certificate::ParseAll(issued->chain()).value();
  ASSERT_OK(pki::Verify(
      chain,
      pki::Certificate::ParseAll(issued->bundle().certificates()).value(),
      absl::Now()));
  const pki::Profile profile = chain[0].profile();
  EXPECT_THAT(profile.uris, ElementsAre(account.SpiffeId("cluster.local")));
  EXPECT_THAT(profile.dns_names, IsEmpty());
  EXPECT_THAT(profile.subject, IsEmpty());
  EXPECT_FALSE(chain[0].IsAuthority());
  EXPECT_EQ(chain[0].validity().not_after - chain[0].validity().issued(),
            absl::Hours(2));

  Authority("{namespaceSelector: {matchLabels: {a: b}}}");
  ASSERT_EVENTUALLY(service->Issue(request, {}),
                    Fails(Code::kPermissionDenied, "does not select"));
  request.set_authority("trimtab");
  request.set_csr("rubbish");
  EXPECT_THAT(service->Issue(request, {}),
              Fails(Code::kInvalidArgument, "not a PEM"));
  request.set_csr(std::string(20'000, 'a'));
  EXPECT_THAT(service->Issue(request, {}),
              Fails(Code::kInvalidArgument, "16 KiB"));
  request.set_csr("");
  request.set_authority("none");
  EXPECT_THAT(service->Issue(request, {}),
              Fails(Code::kNotFound, "no CertificateAuthority none"));
  EXPECT_THAT(TheFolder().Log("certificates"), Not(HasSubstr("PRIVATE KEY")));
}

}  // namespace
}  // namespace trimtab::rig
