#include "libs/pki/key.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include "absl/status/status_macros.h"
#include "libs/pki/openssl.h"

namespace trimtab::pki {

KeySpec KeySpec::Of(const EVP_PKEY* key) {
  const int bits = EVP_PKEY_get_bits(key);
  switch (key == nullptr ? EVP_PKEY_NONE : EVP_PKEY_get_base_id(key)) {
    case EVP_PKEY_EC: {
      char group[64] = "";
      EVP_PKEY_get_group_name(key, group, sizeof group, nullptr);
      const std::string_view name = group;
      const bool nist =
          name == "prime256v1" || name == "secp384r1" || name == "secp521r1";
      return {nist ? Algorithm::kEcdsa : Algorithm::kOther, bits};
    }
    case EVP_PKEY_RSA:
      return {Algorithm::kRsa, bits};
    case EVP_PKEY_ED25519:
      return {Algorithm::kEd25519, 256};
    default:
      return {Algorithm::kOther, bits};
  }
}

absl::Status KeySpec::Check() const {
  if ((algorithm == Algorithm::kEcdsa &&
       (bits == 256 || bits == 384 || bits == 521)) ||
      (algorithm == Algorithm::kRsa && bits >= 2048 && bits <= 4096) ||
      (algorithm == Algorithm::kEd25519 && bits == 256)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the key is ", ToString(),
      ", and must be ECDSA 256, 384 or 521, RSA 2048 to 4096, or Ed25519"));
}

std::string KeySpec::ToString() const {
  switch (algorithm) {
    case Algorithm::kEcdsa:
      return absl::StrCat("ECDSA ", bits);
    case Algorithm::kRsa:
      return absl::StrCat("RSA ", bits);
    case Algorithm::kEd25519:
      return bits == 256 ? "Ed25519" : absl::StrCat("Ed25519 of size ", bits);
    case Algorithm::kOther:
      break;
  }
  return "of another kind";
}

Key::Key(EVP_PKEY* key) : key_(key, EVP_PKEY_free) {}

absl::StatusOr<Key> Key::Generate(KeySpec spec) {
  ABSL_RETURN_IF_ERROR(spec.Check());
  EVP_PKEY* key = nullptr;
  if (spec.algorithm == KeySpec::Algorithm::kEcdsa) {
    key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC",
                            absl::StrCat("P-", spec.bits).c_str());
  } else if (spec.algorithm == KeySpec::Algorithm::kRsa) {
    key = EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA",
                            static_cast<size_t>(spec.bits));
  } else {
    key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  }
  if (key == nullptr) return Failure("cannot make a key");
  return Key(key);
}

absl::StatusOr<Key> Key::Parse(std::string_view pem) {
  EVP_PKEY* key =
      PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr, NoPassword, nullptr);
  ERR_clear_error();
  if (key == nullptr)
    return absl::InvalidArgumentError(
        "it is not an unencrypted PEM private key");
  return Key(key);
}

std::string Key::Pem() const {
  const Bio out = Writing();
  PEM_write_bio_PrivateKey(out.get(), get(), nullptr, nullptr, 0, nullptr,
                           nullptr);
  return Drain(out);
}

}  // namespace trimtab::pki
