#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::serving {

// Plain HTTP for probes and scrapes, on one thread of its own.
class HttpServer {
 public:
  struct Reply {
    int code = 200;
    std::string body;
  };
  // Gets the path of a GET, without its query. It must be quick.
  using Handler = std::function<Reply(std::string_view path)>;

  // `address` is "IP:PORT".
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const std::string& address, Handler handler);

  virtual ~HttpServer() = default;
};

}  // namespace trimtab::serving
