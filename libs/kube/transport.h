// HTTP/2 to one server over libcurl. One thread drives every exchange.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "libs/kube/config.h"
#include "libs/kube/credentials.h"

namespace trimtab::kube {

struct Request {
  std::string method = "GET";
  std::string path;  // With its query, already escaped.
  std::string body;
  std::string content_type = "application/json";
  std::string accept = "application/json";
  std::string impersonate;  // A user's name; empty to be ourselves.
  // For the whole exchange, retries included.
  absl::Duration timeout = absl::Seconds(30);
  // If set, its memory is taken for the response's body.
  std::string* spare = nullptr;
};

struct Response {
  int code = 0;
  absl::Duration retry_after;
  std::string body;
};

// Percent-encodes text for a path segment or a query's value.
std::string Escape(std::string_view text);

// The file with the machine's CA certificates.
const std::string& SystemAuthorities();
// The hosts that are not reached through the environment's proxy.
std::string NoProxy();

class Transport;

// One request in flight. It must not outlive its Transport.
class Exchange {
 public:
  // Cancels it, if it has not ended.
  ~Exchange();

  // Blocks until it ends. The body is what Read has not taken.
  absl::StatusOr<Response> Wait();

  // Blocks until a successful response has begun, or the exchange has ended.
  // Returns whether one has begun.
  bool AwaitSuccess();

  // Blocks until a successful response has more body, and appends it. Returns
  // false at the end: Wait then says how it ended.
  bool Read(std::string& body);

  // Thread-safe. Wait then returns Cancelled.
  void Cancel();

 private:
  friend class Transport;
  struct State;

  Exchange(Transport& transport, std::shared_ptr<State> state)
      : transport_(transport), state_(std::move(state)) {}

  Transport& transport_;
  std::shared_ptr<State> state_;
};

// Thread-safe.
class Transport {
 public:
  explicit Transport(Config config);
  ~Transport();

  // A `streamed` response is paused while 4 MiB of it are unread.
  std::unique_ptr<Exchange> Start(const Request& request,
                                  std::shared_ptr<const Credential> credential,
                                  absl::Duration timeout, bool streamed);

 private:
  friend class Exchange;
  enum class Action { kStart, kResume, kCancel };
  struct Order {
    Action action;
    std::shared_ptr<Exchange::State> state;
  };

  void Configure(Exchange::State& state) const;
  void Post(Action action, std::shared_ptr<Exchange::State> state);
  void Loop(const std::stop_token& stop);

  const Config config_;
  std::string base_url_;
  std::string connect_to_;
  std::string no_proxy_;
  void* multi_;  // CURLM
  absl::Mutex mutex_;
  std::vector<Order> orders_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace trimtab::kube
