#pragma once

#include <string>
#include <string_view>

namespace trimtab::pki {

// The first 128 bits of the SHA-256, in hexadecimal.
std::string ShortDigest(std::string_view text);

}  // namespace trimtab::pki
