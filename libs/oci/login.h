#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libs/json/json.h"
#include "libs/oci/reference.h"

namespace trimtab::oci {

struct Login {
  std::string scope;  // A host, perhaps with the start of a path.
  std::string user;
  std::string password;
};

// Those in a pull Secret of either type; none for any other object.
std::vector<Login> LoginsIn(const json::Value& secret);

// The one with the longest scope that covers the image.
std::optional<Login> LoginFor(const Reference& image,
                              std::span<const Login> logins);

}  // namespace trimtab::oci
