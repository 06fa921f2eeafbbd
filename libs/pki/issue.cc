#include "libs/pki/issue.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/str_cat.h"

namespace trimtab::pki {
namespace {

template <auto kFree>
struct Free {
  void operator()(auto* pointer) const { kFree(pointer); }
};
using Bio = std::unique_ptr<BIO, Free<BIO_free>>;
using Key = std::unique_ptr<EVP_PKEY, Free<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Free<X509_free>>;

absl::Status LastError() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot make a certificate: ", reason == nullptr ? "unknown" : reason));
}

Bio Reading(const std::string& text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string Drain(const Bio& bio) {
  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

bool AddName(X509_NAME* name, const char* field, const std::string& value) {
  return value.empty() ||
         X509_NAME_add_entry_by_txt(
             name, field, MBSTRING_UTF8,
             reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1, 0);
}

bool AddExtension(X509* certificate, X509* issuer, int id, const char* value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const std::unique_ptr<X509_EXTENSION, Free<X509_EXTENSION_free>> extension(
      X509V3_EXT_conf_nid(nullptr, &context, id, value));
  return extension && X509_add_ext(certificate, extension.get(), -1);
}

// One by one, so that a comma in a name stays part of that name.
bool AddAlternativeNames(X509* certificate, const Subject& subject) {
  const std::unique_ptr<GENERAL_NAMES, Free<GENERAL_NAMES_free>> names(
      GENERAL_NAMES_new());
  for (const auto& [type, values] : {std::pair{GEN_DNS, &subject.dns_names},
                                     {GEN_IPADD, &subject.ip_addresses},
                                     {GEN_URI, &subject.uris}}) {
    for (const std::string& value : *values) {
      GENERAL_NAME* name =
          a2i_GENERAL_NAME(nullptr, nullptr, nullptr, type, value.c_str(), 0);
      if (name == nullptr || sk_GENERAL_NAME_push(names.get(), name) == 0)
        return false;
    }
  }
  return sk_GENERAL_NAME_num(names.get()) == 0 ||
         X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0,
                           0) == 1;
}

// Without an issuer, it makes an authority.
absl::StatusOr<KeyPair> Make(const Subject& subject, X509* issuer,
                             EVP_PKEY* issuer_key) {
  const Key key(EVP_EC_gen("P-256"));
  const Certificate owner(X509_new());
  X509* made = owner.get();
  X509* signer = issuer == nullptr ? made : issuer;
  const std::unique_ptr<BIGNUM, Free<BN_free>> serial(BN_new());
  X509_NAME* name = X509_get_subject_name(made);
  const Bio certificate_pem(BIO_new(BIO_s_mem()));
  const Bio key_pem(BIO_new(BIO_s_secmem()));
  const bool ok =
      key && X509_set_version(made, X509_VERSION_3) &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) &&
      X509_gmtime_adj(X509_getm_notBefore(made), -300) &&
      X509_gmtime_adj(X509_getm_notAfter(made),
                      absl::ToInt64Seconds(subject.life)) &&
      AddName(name, "O", subject.organization) &&
      AddName(name, "CN", subject.common_name) &&
      X509_set_issuer_name(made, X509_get_subject_name(signer)) &&
      X509_set_pubkey(made, key.get()) &&
      AddExtension(made, signer, NID_subject_key_identifier, "hash") &&
      (issuer == nullptr
           ? AddExtension(made, signer, NID_basic_constraints,
                          "critical,CA:TRUE") &&
                 AddExtension(made, signer, NID_key_usage,
                              "critical,keyCertSign,cRLSign")
           : AddExtension(made, signer, NID_basic_constraints,
                          "critical,CA:FALSE") &&
                 AddExtension(made, signer, NID_key_usage,
                              "critical,digitalSignature") &&
                 AddExtension(made, signer, NID_ext_key_usage,
                              "serverAuth,clientAuth") &&
                 AddExtension(made, signer, NID_authority_key_identifier,
                              "keyid")) &&
      AddAlternativeNames(made, subject) &&
      X509_sign(made, issuer == nullptr ? key.get() : issuer_key,
                EVP_sha256()) &&
      PEM_write_bio_X509(certificate_pem.get(), made) &&
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0,
                               nullptr, nullptr);
  if (!ok) return LastError();
  return KeyPair{Drain(certificate_pem), Drain(key_pem)};
}

}  // namespace

absl::StatusOr<KeyPair> MakeAuthority(const Subject& subject) {
  return Make(subject, nullptr, nullptr);
}

absl::StatusOr<KeyPair> MakeLeaf(const Subject& subject,
                                 const KeyPair& authority) {
  const Certificate issuer(PEM_read_bio_X509(
      Reading(authority.certificate_pem).get(), nullptr, nullptr, nullptr));
  const Key key(PEM_read_bio_PrivateKey(Reading(authority.key_pem).get(),
                                        nullptr, nullptr, nullptr));
  if (!issuer || !key) return LastError();
  return Make(subject, issuer.get(), key.get());
}

}  // namespace trimtab::pki
