#include "libs/pki/digest.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"

namespace trimtab::pki {

std::string Sha256(std::string_view text) {
  // Fetched once: looking the algorithm up costs more than hashing an object.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  unsigned char digest[EVP_MAX_MD_SIZE];
  CHECK(EVP_Digest(text.data(), text.size(), digest, nullptr, sha256, nullptr));
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest), 32});
}

std::string ShortDigest(std::string_view text) {
  return Sha256(text).substr(0, 32);
}

std::string ShortMac(std::string_view key, std::string_view text) {
  unsigned char mac[EVP_MAX_MD_SIZE];
  CHECK(EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(),
                  key.size(),
                  reinterpret_cast<const unsigned char*>(text.data()),
                  text.size(), mac, sizeof mac, nullptr));
  return absl::BytesToHexString({reinterpret_cast<const char*>(mac), 16});
}

bool SameSecret(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace trimtab::pki
