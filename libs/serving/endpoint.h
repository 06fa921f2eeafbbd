// This header brings Asio's with it: include it from .cc files only.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace trimtab::serving {

// Has `make` build a server on the endpoint of `address`, which is "IP:PORT".
template <typename Server, typename Make>
absl::StatusOr<std::unique_ptr<Server>> ListenOn(const std::string& address,
                                                 Make make) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > 65535) {
    return absl::InvalidArgumentError(address + " is not IP:PORT");
  }
  const std::string_view host = absl::StripSuffix(
      absl::StripPrefix(std::string_view(address).substr(0, colon), "["), "]");
  try {
    return make(boost::asio::ip::tcp::endpoint(
        boost::asio::ip::make_address(host), port));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address,
                                               ": ", error.code().message()));
  }
}

}  // namespace trimtab::serving
