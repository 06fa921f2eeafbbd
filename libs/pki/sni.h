// Chooses a certificate by the name that a TLS client asks for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trimtab::pki {

// In lower case, without trailing dots.
std::string NormalHostName(std::string_view name);

// The configured names that would serve `requested`, best first: itself, and
// then with more and more labels from the left as "*". So "*.b.com" serves
// neither "b.com" nor "x.a.b.com".
std::vector<std::string> SniCandidates(std::string_view requested);

}  // namespace trimtab::pki
