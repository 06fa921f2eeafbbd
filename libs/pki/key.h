#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::pki {

struct KeySpec {
  enum class Algorithm { kEcdsa, kRsa, kEd25519, kOther };

  static KeySpec Of(const EVP_PKEY* key);

  // Whether Trimtab makes and signs such keys.
  absl::Status Check() const;
  // Such as "ECDSA 256".
  std::string ToString() const;

  bool operator==(const KeySpec&) const = default;

  Algorithm algorithm = Algorithm::kEcdsa;
  int bits = 256;
};

// A private key. Immutable, and cheap to copy.
class Key {
 public:
  static absl::StatusOr<Key> Generate(KeySpec spec = {});
  // PKCS #8, PKCS #1 or SEC 1, not encrypted. An error never quotes the text.
  static absl::StatusOr<Key> Parse(std::string_view pem);

  // PKCS #8.
  std::string Pem() const;
  KeySpec spec() const { return KeySpec::Of(get()); }
  EVP_PKEY* get() const { return key_.get(); }

 private:
  explicit Key(EVP_PKEY* key);

  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace trimtab::pki
