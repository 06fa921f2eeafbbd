// HTTP to servers outside Kubernetes: only those that an administrator allows,
// at their pace.
#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "libs/serving/rate_limits.h"

namespace trimtab::web {

struct Site {
  std::string
      name;  // Such as "ImageRegistry hub". Its requests share one rate.
  // Who backs off together, within the site. A limit may be one account's.
  std::string lane;
  std::vector<std::string> origins;  // As for IsOn.
  std::string ca_bundle;             // PEM; empty for the machine's own.
  int requests_per_second = 10;
};

using Headers = std::map<std::string, std::string>;

struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;
  // More of them, which no redirect takes to another origin.
  Headers credentials;
  std::string body;
  bool follows_redirects = false;
};

struct Response {
  bool ok() const { return code / 100 == 2; }
  // By its name in lower case; empty if there is none.
  std::string Header(const std::string& name) const;

  int code = 0;
  std::string url;  // After any redirects.
  Headers headers;
  std::string body;
};

// The value of an Authorization header.
std::string Basic(std::string_view user, std::string_view password);

// Whether Send's error may pass by itself.
bool MayPass(const absl::Status& status);

// Thread-safe.
class Client {
 public:
  static constexpr size_t kMaxBodyBytes = size_t{4} << 20;

  // Waits for the site's rate. 429 and 5xx are errors; other codes are the
  // caller's. After a sign that the server is down or overloaded, the lane's
  // requests fail in the same way, unsent, until its pause is over. An error
  // quotes no more of a URL than its origin, and is the same each time.
  absl::StatusOr<Response> Send(const Site& site, Request request,
                                const std::stop_token& stop);

  // What is left of that pause.
  absl::Duration PauseOf(const Site& site) const;

 private:
  struct Pause {
    int failures = 0;
    absl::Time until = absl::InfinitePast();
    absl::Status cause;
  };

  absl::StatusOr<Response> SendOnce(const Site& site, const Request& request,
                                    const std::stop_token& stop);
  absl::Status BeginPause(const Site& site, absl::Status cause,
                          absl::Duration at_least);

  serving::RateLimits rates_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Pause> pauses_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::web
