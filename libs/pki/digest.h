#pragma once

#include <string>
#include <string_view>

namespace trimtab::pki {

// In hexadecimal.
std::string Sha256(std::string_view text);
// Its first 128 bits.
std::string ShortDigest(std::string_view text);
// The same of the HMAC.
std::string ShortMac(std::string_view key, std::string_view text);

// In a time that does not tell where they differ.
bool SameSecret(std::string_view left, std::string_view right);

}  // namespace trimtab::pki
