#include "services/certificates/renewal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libs/json/yaml.h"
#include "services/certificates/policy.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {
namespace {

using ::testing::HasSubstr;

const absl::Time kNow = absl::FromUnixSeconds(1'800'000'000);

json::Value Yaml(const std::string& text) {
  return json::ParseYaml(text).value().at(0);
}

absl::StatusOr<CertificateSpec> Read(const std::string& changes) {
  json::Value spec = Yaml("{dnsNames: [web.shop.svc]}");
  json::MergePatch(spec, Yaml(changes));
  return CertificateSpec::Read(spec, {});
}

Signing NewSigning(absl::Duration life = absl::Hours(10000)) {
  const pki::Holder ca = pki::MakeAuthority({.subject = {{"CN", "ca"}}}, {},
                                            pki::Validity::From(kNow, life))
                             .value();
  return {ca, {ca.certificate}, 1, ""};
}

pki::KeyPair Issue(const Signing& signing, const LeafSpec& leaf) {
  return signing.Issue(leaf.profile, leaf.key, leaf.life.duration, kNow)
      .value()
      .pair;
}

TEST(RenewalTest, EachCauseHasItsReason) {
  const Signing signing = NewSigning();
  const LeafSpec wanted = Read("{}")->leaf;
  const pki::KeyPair pair = Issue(signing, wanted);
  const auto reason = [&](const pki::KeyPair& stored, absl::Duration age = {}) {
    return PlanRenewal(wanted, stored, signing, false, kNow + age).reason;
  };
  EXPECT_EQ(reason(pair, absl::Hours(1439)), "");
  EXPECT_EQ(reason(pair, absl::Hours(1440)), "Expiring");
  EXPECT_EQ(reason({}), "Missing");
  EXPECT_EQ(reason({"x", pair.key_pem}), "Damaged");
  EXPECT_EQ(reason({pair.certificate_pem, ""}), "Damaged");
  EXPECT_EQ(reason({pair.certificate_pem, Issue(signing, wanted).key_pem}),
            "KeyMismatch");
  EXPECT_EQ(reason(Issue(NewSigning(), wanted)), "WrongSigner");
  EXPECT_EQ(PlanRenewal(wanted, pair, signing, true, kNow).reason, "Forced");
  for (const auto& [change, expected] :
       {std::pair{"{dnsNames: [WEB.shop.svc., web.shop.svc]}", ""},
        {"{usages: [client auth, key encipherment, server auth]}", ""},
        {"{subject: {organizations: [Shop]}}", "SubjectChanged"},
        {"{ipAddresses: ['FD00:0::1']}", "NamesChanged"},
        {"{uris: ['urn:a']}", "NamesChanged"},
        {"{privateKey: {algorithm: Ed25519}}", "KeyChanged"},
        {"{privateKey: {algorithm: RSA}}", "KeyChanged"},
        {"{usages: [server auth]}", "UsagesChanged"},
        {"{duration: 1h0.5s}", "DurationChanged"}}) {
    const LeafSpec changed = Read(change)->leaf;
    EXPECT_EQ(PlanRenewal(changed, pair, signing, false, kNow).reason, expected)
        << change;
    EXPECT_EQ(
        PlanRenewal(changed, Issue(signing, changed), signing, false, kNow)
            .reason,
        "")
        << change;
  }
}

TEST(RenewalTest, ALeafThatEndsWithItsCaIsNotRenewedAgainAndAgain) {
  const Signing signing = NewSigning(absl::Hours(3));
  const LeafSpec wanted = Read("{}")->leaf;
  EXPECT_EQ(PlanRenewal(wanted, Issue(signing, wanted), signing, false,
                        kNow + absl::Minutes(179))
                .reason,
            "");
}

TEST(CertificateSpecTest, AnImpossibleOneNamesItsField) {
  for (const auto& [change, text] :
       {std::pair{"{dnsNames: null}", "needs a name"},
        {"{dnsNames: ['a b']}", "dnsNames: \"a b\""},
        {"{dnsNames: ['a.*.svc']}", "dnsNames"},
        {"{dnsNames: [10.0.0.1]}", "dnsNames"},
        {"{ipAddresses: [10.0.0]}", "ipAddresses"},
        {"{uris: [relative/path]}", "uris"},
        {"{usages: [cert sign]}", "usages"},
        {"{privateKey: {size: 2048}}", "ECDSA 2048"},
        {"{privateKey: {algorithm: RSA, size: 2049}}", "3072"},
        {"{duration: 90d}", "duration is \"90d\""},
        {"{duration: 1m}", "at least 1h"},
        {"{duration: 2h, renewBefore: 2h}", "renewBefore"},
        {"{secretTemplate: {labels: {trimtab.io/parent: x}}}", "reserved"}}) {
    EXPECT_THAT(Read(change).status().message(), HasSubstr(text)) << change;
  }
  json::Value spec;
  EXPECT_THAT(Customize(spec, R"({"serviceAccountName":"admin"})").message(),
              HasSubstr("may not change"));
}

TEST(PolicyTest, ANamespaceGetsItsOwnNamesAndWhatIsGranted) {
  const Policy policy = Policy::Read(Yaml(R"(
metadata: {name: a}
spec:
  namespaceSelector: {matchExpressions: [{key: banned, operator: DoesNotExist}]}
  grants:
    - {dnsNames: ['*.$NAMESPACE.example.com'], ipRanges: [10.1.0.0/17, 'fd00::/8'], uris: ['urn:shop:*'], commonNames: [app]}
    - {namespaceSelector: {matchLabels: {tier: edge}}, dnsNames: ['*'], uris: ['*']}
)"))
                            .value();
  const auto verdict = [&](const std::string& change,
                           const std::string& labels = "") {
    return RefusalIn(
        policy.Allows({"shop", labels, "web"}, Read(change)->leaf.profile, {}));
  };
  for (const char* allowed :
       {"{dnsNames: ['*.shop.svc', a.b.shop.svc.cluster.local, "
        "www.shop.example.com]}",
        "{ipAddresses: [10.1.127.255, 'fd12::1'], commonName: app}",
        "{uris: ['urn:shop:1', 'spiffe://cluster.local/ns/shop/sa/web']}"}) {
    EXPECT_EQ(verdict(allowed), "") << allowed;
  }
  for (const char* refused :
       {"{dnsNames: [web.workshop.svc]}", "{dnsNames: [shop.svc]}",
        "{dnsNames: [web]}", "{dnsNames: [web.shop.svc.evil.com]}",
        "{dnsNames: [www.bank.example.com]}", "{commonName: postgres}",
        "{ipAddresses: [10.1.128.0]}", "{uris: ['urn:bank:1']}"}) {
    EXPECT_EQ(verdict(refused), "NameNotAllowed") << refused;
  }
  EXPECT_EQ(verdict("{dnsNames: [any.where]}", "tier=edge,"), "");
  for (const char* never :
       {"{uris: ['spiffe://cluster.local/ns/shop/sa/other']}",
        "{uris: "
        "['SPIFFE://Cluster.Local/ns/trimtab-system/sa/trimtab-gateway']}",
        "{dnsNames: [trimtab-gateway.trimtab-system.svc]}"}) {
    EXPECT_EQ(verdict(never, "tier=edge,"), "NameNotAllowed") << never;
  }
  EXPECT_EQ(verdict("{}", "banned=,"), "NamespaceNotSelected");
}

}  // namespace
}  // namespace trimtab::certificates
