#include "integration_tests/rig/certificates.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace trimtab::rig {

using ::testing::StartsWith;

void StartCertificates(std::vector<std::string> flags,
                       const std::string& gateway) {
  Kill("certificates");
  TheSuite()
      .plane()
      .client()
      .Send({.method = "DELETE",
             .path = "/apis/coordination.k8s.io/v1/namespaces/trimtab-system/"
                     "leases/trimtab-certificates"})
      .IgnoreError();
  flags.insert(flags.end(), {"--min-duration=1s", "--lease-duration=15s"});
  StartService({.service = "certificates",
                .flags = std::move(flags),
                .gateway = gateway});
}

void AwaitCertificatesAtRest() {
  ASSERT_EVENTUALLY(Metric("certificates", "trimtab_leader"), 1);
  ASSERT_EVENTUALLY(Metric("certificates", "trimtab_controller_healthy"), 5);
  ASSERT_EVENTUALLY(Metric("certificates", "trimtab_controller_passes_total") >=
                        Metric("certificates", "trimtab_controller_parents"),
                    true);
  ASSERT_EVENTUALLY(Metric("certificates", "trimtab_controller_busy_parents"),
                    0);
}

void CertificateFixture::Authority(const std::string& spec) {
  json::Value object = Yaml(
      "{kind: CertificateAuthority, metadata: {name: $N}, spec: {rotation: "
      "{settle: 0s}}}");
  json::MergePatch(json::Ensure(object, {"spec"}), Yaml(spec));
  ASSERT_OK(TryApply(object));
  ASSERT_EVENTUALLY(Ready(authority_), StartsWith("True"));
}

json::Value CertificateFixture::MakeCertificate(const std::string& name,
                                                const std::string& spec) const {
  json::Value object =
      Yaml(absl::StrCat("{kind: Certificate, metadata: {name: ", name,
                        "}, spec: {authority: $N, secretName: ", name,
                        ", dnsNames: [", name, ".$N.svc]}}"));
  json::MergePatch(json::Ensure(object, {"spec"}), Yaml(spec));
  return object;
}

void CertificateFixture::ReadyCertificate(const std::string& name,
                                          const std::string& spec) {
  ASSERT_OK(TryApply(MakeCertificate(name, spec)));
  ASSERT_EVENTUALLY(Ready("Certificate/" + name), StartsWith("True"));
}

std::map<std::string, std::string> CertificateFixture::Data(
    const std::string& secret) const {
  std::map<std::string, std::string> data;
  const json::Value object = Get("Secret/" + secret);
  for (const auto& [key, value] : json::ObjectAt(object, {"data"}))
    absl::Base64Unescape(json::StringAt(value, {}), &data[key]);
  return data;
}

void CertificateFixture::SetData(
    const std::string& secret,
    const std::map<std::string, std::string>& data) const {
  json::Value patch;
  for (const auto& [key, value] : data)
    json::Ensure(patch, {"data", key}) = absl::Base64Escape(value);
  Patch("Secret/" + secret, json::Serialize(patch));
}

pki::Certificate CertificateFixture::Leaf(const std::string& name) const {
  return pki::Certificate::Parse(Data(name)["tls.crt"]).value();
}

void CertificateFixture::Ask(const std::string& annotation) {
  Patch(authority_,
        absl::StrCat("{metadata: {annotations: {trimtab.io/", annotation, ": '",
                     name_, "-", ++asked_, "'}}}"));
}

std::string CertificateFixture::Step() const {
  const json::Value object = Get(authority_);
  return absl::StrCat(json::StringAt(object, {"status", "phase"}), " ",
                      json::IntAt(object, {"status", "epoch"}));
}

}  // namespace trimtab::rig
