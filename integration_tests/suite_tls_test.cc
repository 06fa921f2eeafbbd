// The suite, and a Python reconciler, secured by the suite's own authority.
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "integration_tests/rig/certificates.h"
#include "integration_tests/rig/handshakes.h"
#include "integration_tests/rig/history.h"
#include "libs/cluster/remote.h"
#include "libs/os/file.h"
#include "libs/sandbox/example.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

constexpr const char* kProcesses[] = {"websites", "orchestrator", "gateway",
                                      "second", "certificates"};

class SuiteTlsTest : public CertificateFixture {
 protected:
  SuiteTlsTest() { authority_ = "CertificateAuthority/trimtab"; }

  static void SetUpTestSuite() {
    StartCertificates();
    StartService({"gateway"});
    StartService({"orchestrator"});
    ASSERT_OK(sandbox::StartWebsiteReconciler(TheSuite()));
    ASSERT_OK(TheSuite().plane().Apply(
        json::Serialize(sandbox::WebsiteController(TheSuite()).value())));
  }

  // It takes the gateway, the orchestrator and the reconciler.
  void ExpectTheSuiteToWork() {
    Apply(absl::StrCat(
        "{kind: Website, metadata: {name: site}, spec: {content: v", ++edits_,
        "}}"));
    ASSERT_EVENTUALLY(Ready("Website/site"), StartsWith("True"));
  }

  static absl::Time Expiry(const std::string& process,
                           const std::string& what) {
    return absl::FromUnixSeconds(static_cast<int64_t>(Metric(
        process, "trimtab_tls_expiry_timestamp_seconds{what=\"" + what)));
  }

  int edits_ = 0;
};

TEST_F(SuiteTlsTest,
       ItsAuthorityRotatesUnderFreshConnectionsWithTwoReplicasSigning) {
  StartService({"certificates", "second"});
  StartService({.service = "gateway",
                .flags = {"--certificates=" + AddressOf("second")}});
  Patch(authority_, "{spec: {rotation: {settle: 500ms}}}");
  const kube::ServiceAccount account =
      Grant("client",
            "[{apiGroups: [trimtab.io], resources: [certificateauthorities], "
            "verbs: [hold]}]",
            true);
  const Follower client(account, "trimtab");
  std::string token = TokenOf(account);
  const std::string old = TheSuite().Trust().value();
  std::atomic<int> connections = 0;
  std::jthread traffic([&](const std::stop_token& stop) {
    api::DescribeRequest request;
    *request.mutable_kind() = KindNamed("Pod");
    while (os::Sleep(stop, absl::Milliseconds(20))) {
      const auto gateway = cluster::ThroughGateway(
          serving::Dial({.address = AddressOf("gateway"),
                         .peer_id = sandbox::IdOf("gateway"),
                         .identity = client.identity()}),
          [&] { return token; });
      EXPECT_EQ(gateway->Describe(request, {}).status(), absl::OkStatus());
      ++connections;
    }
  });
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(
        TrimtabAsAdmin({"ca", "rotate", "trimtab", "--timeout=100s"}),
        HasSubstr(absl::StrCat("Stable at epoch ", 4 + 3 * i, " (Forced)")));
  }
  traffic = {};
  EXPECT_GT(connections, 20);
  EXPECT_THAT(TheSuite().Trust().value(), Not(HasSubstr(old)));
  // A new orchestrator has to shake hands with the reconciler that lived
  // through it.
  StartService({"orchestrator"});
  ExpectTheSuiteToWork();
  EXPECT_THAT(TrimtabAsAdmin({"status"}),
              AllOf(HasSubstr("websites"), Not(HasSubstr("cannot"))));
  StartService({"gateway"});
  TheFolder().Stop("second");
}

TEST_F(SuiteTlsTest, ACutClosesOpenConnectionsAndTheSuiteHealsByItself) {
  ExpectTheSuiteToWork();
  const auto before = Gateway(TokenOf(Grant("client", "[]")));
  api::DescribeRequest request;
  *request.mutable_kind() = KindNamed("Pod");
  ASSERT_OK(before->Describe(request, {}));
  EXPECT_THAT(TrimtabAsAdmin({"ca", "rotate", "trimtab", "--emergency"}),
              HasSubstr("EmergencyCut"));
  ASSERT_EVENTUALLY(before->Describe(request, {}).status().message().empty(),
                    false);
  for (const char* process : {"orchestrator", "gateway", "certificates"})
    ASSERT_EVENTUALLY(TheFolder().Log(process),
                      HasSubstr("was cut: starting again"));
  ExpectTheSuiteToWork();
  EXPECT_FALSE(before->Describe(request, {}).ok());
}

TEST_F(SuiteTlsTest, ItRenewsWhatIsLoadedAndRecoversAfterEverythingHasExpired) {
  Patch(authority_, "{spec: {issueDuration: 4s}}");
  AwaitCertificatesAtRest();
  ASSERT_EVENTUALLY(
      (StartService({"gateway"}),
       Expiry("gateway", "certificate") < absl::Now() + absl::Seconds(5)),
      true);
  const absl::Time first = Expiry("gateway", "certificate");
  ASSERT_EVENTUALLY(Expiry("gateway", "certificate"), ::testing::Gt(first));

  // The state of a suite that has been off for two years.
  for (const char* process : kProcesses) Kill(process);
  Patch(authority_, "{spec: {issueDuration: null}}");
  const pki::KeyPair expired =
      pki::MakeAuthority({.subject = {{"CN", "trimtab"}}}, {},
                         pki::Validity::From(absl::Now() - absl::Hours(17520),
                                             absl::Hours(8760)))
          ->Pem();
  SetData("trimtab-system/trimtab-ca-trimtab",
          {{"ca.crt", expired.certificate_pem}, {"ca.key", expired.key_pem}});
  json::Value patch;
  json::Ensure(patch, {"data", "ca.crt"}) = expired.certificate_pem;
  Patch("ConfigMap/trimtab-system/trimtab-trust", json::Serialize(patch));
  // In the worst order.
  ASSERT_OK(TheSuite().Launch({"orchestrator"}));
  ASSERT_OK(TheSuite().Launch({"gateway"}));
  ASSERT_EVENTUALLY(
      std::string(TheSuite().Fetch("gateway", "/healthz").value_or("")),
      "ok\n");
  EXPECT_FALSE(TheSuite().Fetch("gateway", "/readyz").ok());
  StartCertificates();
  ASSERT_OK(sandbox::StartWebsiteReconciler(TheSuite()));
  ExpectTheSuiteToWork();
  ASSERT_EVENTUALLY(Status("reason"), "Expired");
  EXPECT_GT(Expiry("gateway", "trust"), absl::Now() + absl::Hours(8000));
}

TEST_F(SuiteTlsTest, ItsAuthorityComesBackWithTheSameKeyIfItIsDeleted) {
  const std::string trust = TheSuite().Trust().value();
  const std::string uid = Uid(authority_);
  Delete(authority_);
  ASSERT_EVENTUALLY(Field("ConfigMap/trimtab-system/trimtab-trust",
                          "/metadata/ownerReferences/0/uid"),
                    AllOf(Not(uid), Not("")));
  EXPECT_EQ(TheSuite().Trust().value(), trust);
  ExpectTheSuiteToWork();
}

TEST_F(SuiteTlsTest,
       FilesThatAreSwappedByASymlinkAreLoadedAndDamagedOnesAreNot) {
  namespace fs = std::filesystem;
  const std::string link = TheFolder().Path("mounted");
  const auto mount = [&](const std::string& name, absl::Duration life,
                         bool damaged) {
    const pki::Validity validity = pki::Validity::From(absl::Now(), life);
    const pki::Holder ca =
        pki::MakeAuthority({.subject = {{"CN", name}}}, {}, validity).value();
    pki::KeyPair pair =
        pki::MakeLeaf({.uris = {sandbox::IdOf("gateway")}}, {}, validity, ca)
            .value();
    if (damaged) pair.key_pem = ca.key.Pem();
    fs::create_directories(link + name);
    EXPECT_TRUE(
        os::WriteFile(link + name + "/ca.crt", ca.certificate.Pem()).ok());
    EXPECT_TRUE(sandbox::SaveKeyPair(link + name + "/tls", pair).ok());
    fs::create_symlink(link + name, link + ".new");
    fs::rename(link + ".new", link);
    return ca.certificate;
  };
  const auto reaches = [&, token = TokenOf(Grant("client", "[]"))](
                           const pki::Certificate& ca) {
    api::DescribeRequest request;
    *request.mutable_kind() = KindNamed("Pod");
    return cluster::ThroughGateway(
               serving::Dial(
                   {.address = AddressOf("files"),
                    .peer_id = sandbox::IdOf("gateway"),
                    .identity = serving::Identity::Trusting(ca.Pem()).value()}),
               [&] { return token; })
        ->Describe(request, {})
        .ok();
  };
  const pki::Certificate first = mount("first", absl::Hours(1), false);
  StartService({"gateway", "files", {"--tls-dir=" + link}});
  EXPECT_TRUE(reaches(first));
  const pki::Certificate second = mount("second", absl::Hours(2), false);
  ASSERT_EVENTUALLY(Expiry("files", "certificate"),
                    second.validity().not_after);
  EXPECT_TRUE(reaches(second));
  EXPECT_FALSE(reaches(first));
  mount("third", absl::Hours(3), true);
  ASSERT_EVENTUALLY(TheFolder().Log("files"),
                    HasSubstr("the key is not that of the certificate"));
  EXPECT_EQ(Expiry("files", "certificate"), second.validity().not_after);
  EXPECT_EQ(Expiry("files", "trust"), second.validity().not_after);
  EXPECT_TRUE(reaches(second));
}

// It stalls the garbage collector, so it must be the last.
TEST_F(SuiteTlsTest,
       ADeadConversionWebhookDegradesOnlyItsKindAndTheSuiteStarts) {
  ExpectTheSuiteToWork();
  const std::string child = Uid("ConfigMap/site");
  Define("LateConverted");
  Apply("{kind: LateConverted, metadata: {name: stored}}");
  const std::string reference =
      "CustomResourceDefinition/lateconverteds.late.trimtab.io";
  json::Array versions = json::ArrayAt(Get(reference), {"spec", "versions"});
  json::MergePatch(versions.emplace_back(json::Value(versions[0])),
                   Yaml("{name: v2, storage: false}"));
  Patch(reference,
        absl::StrCat(
            "{spec: {versions: ", json::Serialize(versions),
            ", conversion: {strategy: Webhook, webhook: {",
            "conversionReviewVersions: [v1], clientConfig: {url: 'https://",
            AddressOf("nobody"), "'}}}}}"));
  for (const char* process : {"orchestrator", "gateway", "certificates"})
    TheFolder().Stop(process);
  for (const char* service :
       {"certificates", "gateway", "orchestrator", "admission"})
    StartService({service});

  const std::string token = TokenOf(
      Grant("reader",
            "[{apiGroups: ['*'], resources: ['*'], verbs: [list, watch]}]"));
  api::Query query = QueryOf("LateConverted");
  query.mutable_kind()->set_api_version("late.trimtab.io/v2");
  const History broken(Gateway(token), query);
  const History healthy(Gateway(token), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(healthy.Current(), true);
  ASSERT_EVENTUALLY(broken.state(), AllOf(HasSubstr("UNREACHABLE"),
                                          HasSubstr("conversion webhook")));
  ExpectTheSuiteToWork();
  EXPECT_EQ(Uid("ConfigMap/site"), child);
}

}  // namespace
}  // namespace trimtab::rig
