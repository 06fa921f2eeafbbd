// How X.509 spells each Usage, for the code that writes and reads it.
#pragma once

#include <openssl/x509v3.h>

#include "libs/pki/profile.h"

namespace trimtab::pki {

struct UsageCode {
  Usage usage;
  bool extended;
  int code;       // The bit of the key usage, or the extended usage's NID.
  uint32_t flag;  // In what OpenSSL's getters return.
};

inline constexpr UsageCode kUsageCodes[] = {
    {Usage::kDigitalSignature, false, 0, KU_DIGITAL_SIGNATURE},
    {Usage::kKeyEncipherment, false, 2, KU_KEY_ENCIPHERMENT},
    {Usage::kCertSign, false, 5, KU_KEY_CERT_SIGN},
    {Usage::kServerAuth, true, NID_server_auth, XKU_SSL_SERVER},
    {Usage::kClientAuth, true, NID_client_auth, XKU_SSL_CLIENT},
    {Usage::kCodeSigning, true, NID_code_sign, XKU_CODE_SIGN},
    {Usage::kEmailProtection, true, NID_email_protect, XKU_SMIME},
};

}  // namespace trimtab::pki
