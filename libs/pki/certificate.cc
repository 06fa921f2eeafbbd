#include "libs/pki/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "libs/pki/openssl.h"
#include "libs/pki/usages.h"

namespace trimtab::pki {
namespace {

std::string Bytes(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<size_t>(ASN1_STRING_length(text))};
}

std::string Utf8(const ASN1_STRING* text) {
  unsigned char* converted = nullptr;
  const int size = ASN1_STRING_to_UTF8(&converted, text);
  if (size < 0) return "";
  std::string result(reinterpret_cast<char*>(converted), size);
  OPENSSL_free(converted);
  return result;
}

absl::Time TimeOf(const ASN1_TIME* time) {
  tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return absl::FromTM(parts, absl::UTCTimeZone());
}

void FreeStack(STACK_OF(X509) * stack) { sk_X509_free(stack); }

}  // namespace

Certificate::Certificate(X509* certificate)
    : certificate_(certificate, X509_free) {}

absl::StatusOr<std::vector<Certificate>> Certificate::ParseAll(
    std::string_view pem) {
  std::vector<Certificate> all;
  ERR_clear_error();
  const Bio in = Reading(pem);
  while (X509* next = PEM_read_bio_X509(in.get(), nullptr, NoPassword, nullptr))
    all.push_back(Certificate(next));
  const bool ended =
      ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (all.empty() || !ended)
    return absl::InvalidArgumentError("it is not a PEM certificate");
  return all;
}

absl::StatusOr<Certificate> Certificate::Parse(std::string_view pem) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Certificate> all, ParseAll(pem));
  return all.front();
}

std::string Certificate::Pem() const {
  const Bio out = Writing();
  PEM_write_bio_X509(out.get(), get());
  return Drain(out);
}

std::string Certificate::Fingerprint() const {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  X509_digest(get(), EVP_sha256(),
              reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return absl::BytesToHexString(digest);
}

Profile Certificate::profile() const {
  Profile profile{.usages = {}};
  const X509_NAME* subject = X509_get_subject_name(get());
  for (int i = 0; i < X509_NAME_entry_count(subject); ++i) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(subject, i);
    profile.subject.emplace_back(
        OBJ_nid2sn(OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry))),
        Utf8(X509_NAME_ENTRY_get_data(entry)));
  }
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(get(), NID_subject_alt_name, nullptr, nullptr)));
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type));
    if (type == GEN_DNS) profile.dns_names.insert(Bytes(value));
    if (type == GEN_URI) profile.uris.insert(Bytes(value));
    if (type == GEN_IPADD)
      profile.ip_addresses.insert(CanonicalIp(Bytes(value)));
  }
  for (const UsageCode& each : kUsageCodes) {
    const uint32_t flags = each.extended ? X509_get_extended_key_usage(get())
                                         : X509_get_key_usage(get());
    // All bits are set if the extension is missing.
    if (flags != UINT32_MAX && (flags & each.flag) != 0)
      profile.usages.insert(each.usage);
  }
  return profile;
}

Validity Certificate::validity() const {
  return {TimeOf(X509_get0_notBefore(get())),
          TimeOf(X509_get0_notAfter(get()))};
}

KeySpec Certificate::key_spec() const {
  return KeySpec::Of(X509_get0_pubkey(get()));
}

bool Certificate::IsAuthority() const { return X509_check_ca(get()) == 1; }

bool Certificate::IsFor(const Key& key) const {
  const bool matches = X509_check_private_key(get(), key.get()) == 1;
  ERR_clear_error();
  return matches;
}

bool Certificate::IsSignedBy(const Certificate& authority) const {
  const bool holds = X509_check_issued(authority.get(), get()) == X509_V_OK &&
                     X509_verify(get(), X509_get0_pubkey(authority.get())) == 1;
  ERR_clear_error();
  return holds;
}

absl::Status Verify(std::span<const Certificate> chain,
                    std::span<const Certificate> trust, absl::Time now) {
  const Owned<STACK_OF(X509), FreeStack> roots(sk_X509_new_null());
  const Owned<STACK_OF(X509), FreeStack> others(sk_X509_new_null());
  for (const Certificate& each : trust) sk_X509_push(roots.get(), each.get());
  for (const Certificate& each : chain.subspan(1))
    sk_X509_push(others.get(), each.get());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(
      X509_STORE_CTX_new());
  if (X509_STORE_CTX_init(context.get(), nullptr, chain[0].get(),
                          others.get()) != 1)
    return Failure("cannot verify");
  X509_STORE_CTX_set0_trusted_stack(context.get(), roots.get());
  X509_STORE_CTX_set_time(context.get(), 0, absl::ToTimeT(now));
  if (X509_verify_cert(context.get()) == 1) return absl::OkStatus();
  ERR_clear_error();
  return absl::InvalidArgumentError(
      X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get())));
}

}  // namespace trimtab::pki
