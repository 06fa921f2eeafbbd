#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "libs/pki/issue.h"

namespace trimtab::serving {

// HTTP for probes and scrapes, on one thread of its own.
class HttpServer {
 public:
  struct Reply {
    int code = 200;
    std::string body;
  };
  // Gets the path of a GET, without its query, and its bearer token. While it
  // runs, every other request waits.
  using Handler =
      std::function<Reply(std::string_view path, std::string_view token)>;
  // The certificate for the next handshake.
  using PairSource = std::function<pki::KeyPair()>;

  // `address` is "IP:PORT". With a `pair`, it speaks TLS.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const std::string& address, Handler handler, PairSource pair = nullptr);

  virtual ~HttpServer() = default;
};

}  // namespace trimtab::serving
