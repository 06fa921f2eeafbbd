// Makes certificates and signing requests.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "libs/pki/certificate.h"

namespace trimtab::pki {

// A certificate and its key, as text.
struct KeyPair {
  std::string certificate_pem;
  std::string key_pem;
};

// A certificate and its key, known to belong together.
struct Holder {
  // Errors name the part that is wrong.
  static absl::StatusOr<Holder> Parse(const KeyPair& pair);

  KeyPair Pem() const { return {certificate.Pem(), key.Pem()}; }

  Certificate certificate;
  Key key;
};

// Whether X.509 can hold its subject. An error names the field.
absl::Status CheckSubject(const Profile& profile);

// A self-signed authority with a new key. It can sign leaves only.
absl::StatusOr<Holder> MakeAuthority(Profile profile, KeySpec key,
                                     Validity validity);

// Neither of these lets a leaf outlast its authority. The first makes a new
// key. The second takes only the key from the request, and returns PEM.
absl::StatusOr<KeyPair> MakeLeaf(const Profile& profile, KeySpec key,
                                 Validity validity, const Holder& authority);
absl::StatusOr<std::string> SignRequest(std::string_view request_pem,
                                        const Profile& profile,
                                        Validity validity,
                                        const Holder& authority);

// A PKCS #10 request that says nothing but the key, as PEM.
absl::StatusOr<std::string> MakeRequest(const Key& key);

}  // namespace trimtab::pki
