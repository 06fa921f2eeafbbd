#include "libs/pki/issue.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "libs/pki/openssl.h"
#include "libs/pki/usages.h"

namespace trimtab::pki {
namespace {

using Draft = Owned<X509, X509_free>;

const EVP_MD* DigestFor(const Key& key) {
  if (EVP_PKEY_get_base_id(key.get()) == EVP_PKEY_ED25519) return nullptr;
  const int bits = EVP_PKEY_get_bits(key.get());
  return bits == 384 ? EVP_sha384() : bits == 521 ? EVP_sha512() : EVP_sha256();
}

bool Add(X509* made, int id, const void* value, bool critical) {
  return X509_add1_ext_i2d(made, id, const_cast<void*>(value), critical,
                           X509V3_ADD_APPEND) == 1;
}

absl::Status SetSubject(X509* made, const Profile& profile) {
  for (const auto& [field, value] : profile.subject) {
    if (absl::StrContains(value, '\0') ||
        X509_NAME_add_entry_by_txt(
            X509_get_subject_name(made), field.c_str(), MBSTRING_UTF8,
            reinterpret_cast<const unsigned char*>(value.data()),
            static_cast<int>(value.size()), -1, 0) != 1) {
      return Failure("the subject's " + field + " is not valid");
    }
  }
  return absl::OkStatus();
}

// One by one, so that a comma in a name stays part of that name.
bool AddAlternativeNames(X509* made, const Profile& profile) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  for (const auto& [type, values] : {std::pair{GEN_DNS, &profile.dns_names},
                                     {GEN_IPADD, &profile.ip_addresses},
                                     {GEN_URI, &profile.uris}}) {
    for (const std::string& value : *values) {
      // OpenSSL would cut the name there.
      if (absl::StrContains(value, '\0')) return false;
      GENERAL_NAME* name =
          a2i_GENERAL_NAME(nullptr, nullptr, nullptr, type, value.c_str(), 0);
      if (name == nullptr || sk_GENERAL_NAME_push(names.get(), name) == 0)
        return false;
    }
  }
  // RFC 5280 wants them critical if they alone name the holder.
  return sk_GENERAL_NAME_num(names.get()) == 0 ||
         Add(made, NID_subject_alt_name, names.get(), profile.subject.empty());
}

bool AddUsages(X509* made, const Profile& profile) {
  const Owned<ASN1_BIT_STRING, ASN1_BIT_STRING_free> bits(
      ASN1_BIT_STRING_new());
  const Owned<EXTENDED_KEY_USAGE, EXTENDED_KEY_USAGE_free> extended(
      EXTENDED_KEY_USAGE_new());
  for (const UsageCode& each : kUsageCodes) {
    if (!profile.usages.contains(each.usage)) continue;
    if (each.extended) {
      sk_ASN1_OBJECT_push(extended.get(), OBJ_nid2obj(each.code));
    } else {
      ASN1_BIT_STRING_set_bit(bits.get(), each.code, 1);
    }
  }
  const Owned<BASIC_CONSTRAINTS, BASIC_CONSTRAINTS_free> constraints(
      BASIC_CONSTRAINTS_new());
  if (profile.usages.contains(Usage::kCertSign)) {
    constraints->ca = 0xFF;
    constraints->pathlen = ASN1_INTEGER_new();
    ASN1_INTEGER_set(constraints->pathlen, 0);
  }
  return Add(made, NID_basic_constraints, constraints.get(), true) &&
         Add(made, NID_key_usage, bits.get(), true) &&
         (sk_ASN1_OBJECT_num(extended.get()) == 0 ||
          Add(made, NID_ext_key_usage, extended.get(), false));
}

bool AddKeyIdentifiers(X509* made, X509* issuer) {
  unsigned char digest[SHA_DIGEST_LENGTH];
  const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> own(
      ASN1_OCTET_STRING_new());
  const ASN1_OCTET_STRING* theirs =
      issuer == nullptr ? nullptr : X509_get0_subject_key_id(issuer);
  AUTHORITY_KEYID authority{.keyid = const_cast<ASN1_OCTET_STRING*>(theirs)};
  return X509_pubkey_digest(made, EVP_sha1(), digest, nullptr) &&
         ASN1_OCTET_STRING_set(own.get(), digest, sizeof digest) &&
         Add(made, NID_subject_key_identifier, own.get(), false) &&
         (theirs == nullptr ||
          Add(made, NID_authority_key_identifier, &authority, false));
}

// As bytes: X509_set_pubkey would encode and decode the key, which costs more
// than the signature.
bool CopyPublicKey(const X509_PUBKEY* from, X509* made) {
  const unsigned char* bytes = nullptr;
  int size = 0;
  X509_ALGOR* source = nullptr;
  X509_ALGOR* target = nullptr;
  X509_PUBKEY* key = X509_get_X509_PUBKEY(made);
  X509_PUBKEY_get0_param(nullptr, &bytes, &size, &source, from);
  X509_PUBKEY_get0_param(nullptr, nullptr, nullptr, &target, key);
  X509_PUBKEY_set0_public_key(
      key, static_cast<unsigned char*>(OPENSSL_memdup(bytes, size)), size);
  return X509_ALGOR_copy(target, source) == 1;
}

// `made` has its public key. Without an issuer, it signs itself.
absl::StatusOr<std::string> Complete(X509* made, const Profile& profile,
                                     Validity validity,
                                     const Certificate* issuer,
                                     const Key& signing_key) {
  X509* signer = issuer == nullptr ? nullptr : issuer->get();
  if (issuer != nullptr)
    validity.not_after =
        std::min(validity.not_after, issuer->validity().not_after);
  ABSL_RETURN_IF_ERROR(SetSubject(made, profile));
  const Owned<BIGNUM, BN_free> serial(BN_new());
  const Bio pem = Writing();
  const bool ok =
      X509_set_version(made, X509_VERSION_3) &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) &&
      ASN1_TIME_set(X509_getm_notBefore(made),
                    absl::ToTimeT(validity.not_before)) &&
      ASN1_TIME_set(X509_getm_notAfter(made),
                    absl::ToTimeT(validity.not_after)) &&
      X509_set_issuer_name(
          made, X509_get_subject_name(signer == nullptr ? made : signer)) &&
      AddUsages(made, profile) && AddKeyIdentifiers(made, signer) &&
      AddAlternativeNames(made, profile) &&
      X509_sign(made, signing_key.get(), DigestFor(signing_key)) &&
      PEM_write_bio_X509(pem.get(), made);
  if (!ok) return Failure("cannot make a certificate");
  return Drain(pem);
}

absl::StatusOr<Draft> DraftFor(const Key& key) {
  Draft made(X509_new());
  if (X509_set_pubkey(made.get(), key.get()) != 1)
    return Failure("cannot use the key");
  return made;
}

}  // namespace

absl::StatusOr<Holder> Holder::Parse(const KeyPair& pair) {
  ABSL_ASSIGN_OR_RETURN(Certificate certificate,
                        Certificate::Parse(pair.certificate_pem),
                        _.SetPrepend() << "the certificate is unreadable: ");
  ABSL_ASSIGN_OR_RETURN(Key key, Key::Parse(pair.key_pem),
                        _.SetPrepend() << "the key is unreadable: ");
  if (!certificate.IsFor(key))
    return absl::FailedPreconditionError(
        "the key is not that of the certificate");
  return Holder{std::move(certificate), std::move(key)};
}

absl::Status CheckSubject(const Profile& profile) {
  return SetSubject(Draft(X509_new()).get(), profile);
}

absl::StatusOr<Holder> MakeAuthority(Profile profile, KeySpec key,
                                     Validity validity) {
  profile.usages = {Usage::kCertSign};
  ABSL_ASSIGN_OR_RETURN(Key own, Key::Generate(key));
  ABSL_ASSIGN_OR_RETURN(const Draft made, DraftFor(own));
  ABSL_ASSIGN_OR_RETURN(const std::string pem,
                        Complete(made.get(), profile, validity, nullptr, own));
  ABSL_ASSIGN_OR_RETURN(Certificate certificate, Certificate::Parse(pem));
  return Holder{std::move(certificate), std::move(own)};
}

absl::StatusOr<KeyPair> MakeLeaf(const Profile& profile, KeySpec key,
                                 Validity validity, const Holder& authority) {
  ABSL_ASSIGN_OR_RETURN(const Key own, Key::Generate(key));
  ABSL_ASSIGN_OR_RETURN(const Draft made, DraftFor(own));
  ABSL_ASSIGN_OR_RETURN(std::string pem,
                        Complete(made.get(), profile, validity,
                                 &authority.certificate, authority.key));
  return KeyPair{std::move(pem), own.Pem()};
}

absl::StatusOr<std::string> SignRequest(std::string_view request_pem,
                                        const Profile& profile,
                                        Validity validity,
                                        const Holder& authority) {
  const Owned<X509_REQ, X509_REQ_free> request(PEM_read_bio_X509_REQ(
      Reading(request_pem).get(), nullptr, NoPassword, nullptr));
  EVP_PKEY* key = request ? X509_REQ_get0_pubkey(request.get()) : nullptr;
  if (key == nullptr)
    return Failure("it is not a PEM certificate signing request");
  ABSL_RETURN_IF_ERROR(KeySpec::Of(key).Check());
  if (X509_REQ_verify(request.get(), key) != 1)
    return Failure("the request is not signed by its own key");
  const Draft made(X509_new());
  if (!CopyPublicKey(X509_REQ_get_X509_PUBKEY(request.get()), made.get()))
    return Failure("cannot use the key");
  return Complete(made.get(), profile, validity, &authority.certificate,
                  authority.key);
}

absl::StatusOr<std::string> MakeRequest(const Key& key) {
  const Owned<X509_REQ, X509_REQ_free> request(X509_REQ_new());
  const Bio pem = Writing();
  if (!X509_REQ_set_pubkey(request.get(), key.get()) ||
      !X509_REQ_sign(request.get(), key.get(), DigestFor(key)) ||
      !PEM_write_bio_X509_REQ(pem.get(), request.get())) {
    return Failure("cannot make a signing request");
  }
  return Drain(pem);
}

}  // namespace trimtab::pki
