#pragma once

#include <openssl/types.h>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace trimtab::admission {

// HTTPS for POSTs to secret paths. A request to any other path gets 404 before
// its body is read, and no client holds a thread.
class HttpsServer {
 public:
  static constexpr size_t kMaxBodyBytes = size_t{16} << 20;
  // Connections that have not shown a secret path. The oldest makes room.
  static constexpr size_t kMaxStrangers = 512;

  struct Reply {
    // With a Kubernetes Status, whose message the API server passes on.
    static Reply Error(int code, std::string_view message);

    int code = 200;
    std::string body;  // JSON.
  };
  // Call it once, from any thread, while the server lives.
  using Respond = absl::AnyInvocable<void(Reply) &&>;
  // Neither it nor the router may block.
  using Handler = std::function<void(std::string body, Respond respond)>;

  struct Options {
    std::string address;  // IP:PORT.
    int threads = 1;
    std::function<void(SSL_CTX*)> configure;
    // Null for an unknown path.
    std::function<Handler(std::string_view path)> router;
    // An answer closes a connection that is older, so that clients come to see
    // new certificates and new replicas.
    absl::Duration max_age;
    // From then on, each answer closes its connection.
    std::stop_token leaving;
  };

  static absl::StatusOr<std::unique_ptr<HttpsServer>> Start(Options options);

  virtual ~HttpsServer() = default;

  // Takes no more connections, and waits that long for requests to be answered.
  // Afterwards, the router is not called again.
  virtual void Stop(absl::Duration grace) = 0;
};

}  // namespace trimtab::admission
