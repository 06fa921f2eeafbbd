#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libs/pki/issue.h"
#include "libs/pki/sni.h"

namespace trimtab::pki {
namespace {

using Algorithm = KeySpec::Algorithm;
using ::testing::HasSubstr;

const absl::Time kNow = absl::FromUnixSeconds(1'800'000'000);

Holder Authority(KeySpec key = {}) {
  return MakeAuthority({.subject = {{"CN", "ca"}}}, key,
                       Validity::From(kNow, absl::Hours(10)))
      .value();
}

TEST(PkiTest, ALeafReadsBackAsItWasAskedForWithEveryKindOfKey) {
  const Profile profile{
      .subject = {{"O", "Söhne, Inc"}, {"CN", "web"}},
      .dns_names = {"*.a.svc", "b,DNS:c"},
      .ip_addresses = {"10.0.0.1", "fd00::1"},
      .uris = {"spiffe://x/y"},
      .usages = {Usage::kDigitalSignature, Usage::kCodeSigning}};
  for (const KeySpec key : {KeySpec{},
                            {Algorithm::kEcdsa, 384},
                            {Algorithm::kEcdsa, 521},
                            {Algorithm::kRsa, 2048},
                            {Algorithm::kEd25519, 256}}) {
    const Holder authority = Authority(key);
    const Holder leaf =
        Holder::Parse(MakeLeaf(profile, key,
                               Validity::From(kNow, absl::Hours(1)), authority)
                          .value())
            .value();
    const Profile read = leaf.certificate.profile();
    EXPECT_EQ(read.subject, profile.subject);
    EXPECT_EQ(read.dns_names, profile.dns_names);
    EXPECT_EQ(read.ip_addresses, profile.ip_addresses);
    EXPECT_EQ(read.uris, profile.uris);
    EXPECT_EQ(read.usages, profile.usages);
    EXPECT_EQ(leaf.certificate.key_spec(), key);
    EXPECT_EQ(leaf.certificate.validity().issued(), kNow);
    EXPECT_TRUE(leaf.certificate.IsSignedBy(authority.certificate));
    EXPECT_FALSE(leaf.certificate.IsAuthority());
    EXPECT_TRUE(authority.certificate.IsAuthority());
  }
}

TEST(PkiTest, ALeafEndsWithItsAuthorityAndVerifiesUnderNoNamesake) {
  const Holder authority = Authority();
  const auto chain =
      Certificate::ParseAll(MakeLeaf({.dns_names = {"a"}}, {},
                                     Validity::From(kNow, absl::Hours(99)),
                                     authority)
                                ->certificate_pem)
          .value();
  EXPECT_EQ(chain[0].validity().not_after, kNow + absl::Hours(10));
  const std::vector<Certificate> trust = {authority.certificate};
  EXPECT_EQ(Verify(chain, trust, kNow), absl::OkStatus());
  EXPECT_THAT(Verify(chain, trust, kNow + absl::Hours(11)).message(),
              HasSubstr("expired"));
  const std::vector<Certificate> namesake = {Authority().certificate};
  EXPECT_FALSE(Verify(chain, namesake, kNow).ok());
  EXPECT_FALSE(chain[0].IsSignedBy(namesake[0]));
}

TEST(PkiTest, ARequestIsSignedOnlyIfItsOwnKeySignedIt) {
  const Holder authority = Authority();
  const Validity validity = Validity::From(kNow, absl::Hours(1));
  for (const KeySpec spec :
       {KeySpec{}, {Algorithm::kRsa, 2048}, {Algorithm::kEd25519, 256}}) {
    const Key key = Key::Generate(spec).value();
    std::string request = MakeRequest(key).value();
    const Certificate leaf =
        Certificate::Parse(SignRequest(request, {.uris = {"spiffe://a/b"}},
                                       validity, authority)
                               .value())
            .value();
    EXPECT_TRUE(leaf.IsFor(key));
    EXPECT_TRUE(leaf.IsSignedBy(authority.certificate));
    size_t in_signature = request.rfind("-----END") - 12;
    if (request[in_signature] == '\n') --in_signature;
    request[in_signature] = request[in_signature] == 'A' ? 'B' : 'A';
    EXPECT_FALSE(SignRequest(request, {}, validity, authority).ok());
  }
  EXPECT_THAT(SignRequest("", {}, validity, authority).status().message(),
              HasSubstr("not a PEM"));
}

TEST(SniTest, TheExactNameGoesBeforeWildcardsWithAsManyLabels) {
  using ::testing::ElementsAre;
  EXPECT_THAT(SniCandidates("..."), ElementsAre());
  EXPECT_THAT(SniCandidates("localhost"), ElementsAre("localhost", "*"));
  EXPECT_THAT(SniCandidates("A.b.Com.."),
              ElementsAre("a.b.com", "*.b.com", "*.*.com", "*.*.*"));
}

TEST(PkiTest, DamageIsNamed) {
  const KeyPair pair = Authority().Pem();
  const auto error = [](const KeyPair& it) {
    return std::string(Holder::Parse(it).status().message());
  };
  EXPECT_THAT(error({"", pair.key_pem}),
              HasSubstr("certificate is unreadable"));
  EXPECT_THAT(error({pair.certificate_pem + pair.certificate_pem.substr(0, 200),
                     pair.key_pem}),
              HasSubstr("certificate is unreadable"));
  EXPECT_THAT(error({pair.certificate_pem, "x"}),
              HasSubstr("key is unreadable"));
  EXPECT_THAT(error({pair.certificate_pem, Authority().key.Pem()}),
              HasSubstr("not that of"));
  EXPECT_THAT(Key::Generate({Algorithm::kRsa, 1024}).status().message(),
              HasSubstr("RSA 1024"));
  EXPECT_THAT(
      MakeAuthority({.subject = {{"C", "Germany"}}}, {}, {}).status().message(),
      HasSubstr("subject's C"));
}

}  // namespace
}  // namespace trimtab::pki
