// URLs, read by the same parser that will dial them.
#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace trimtab::web {

// "SCHEME://HOST:PORT". Fails unless it is http or https, with no user in it.
absl::StatusOr<std::string> OriginOf(const std::string& url);

// Whether `url` is on one of `origins`. One whose host starts with "*." stands
// for every host below the rest.
bool IsOn(const std::string& url, std::span<const std::string> origins);

// Where `link` leads from the page at `base`; empty if that makes no URL.
std::string Follow(const std::string& base, const std::string& link);

}  // namespace trimtab::web
