#pragma once

#include <string>
#include <string_view>

namespace trimtab::pki {

// The first 128 bits of the SHA-256, in hexadecimal.
std::string ShortDigest(std::string_view text);
// The same of the HMAC.
std::string ShortMac(std::string_view key, std::string_view text);

// In a time that does not tell where they differ.
bool SameSecret(std::string_view left, std::string_view right);

}  // namespace trimtab::pki
