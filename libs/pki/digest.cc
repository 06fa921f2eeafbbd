#include "libs/pki/digest.h"

#include <openssl/evp.h>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"

namespace trimtab::pki {

std::string ShortDigest(std::string_view text) {
  // Fetched once: looking the algorithm up costs more than hashing an object.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  unsigned char digest[EVP_MAX_MD_SIZE];
  CHECK(EVP_Digest(text.data(), text.size(), digest, nullptr, sha256, nullptr));
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest), 16});
}

}  // namespace trimtab::pki
