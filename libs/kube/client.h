#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "libs/kube/config.h"
#include "libs/kube/credentials.h"
#include "libs/kube/transport.h"

namespace trimtab::kube {

// The error in a Kubernetes Status object. HTTP codes map to:
//   400, 413, 415, 422  InvalidArgument    409  AlreadyExists or Aborted
//   403  PermissionDenied                  410  OutOfRange
//   404  NotFound                          429  ResourceExhausted
//   405  Unimplemented                     500  Internal
// and all else to Unavailable. That includes 401, which is about our own
// credentials and must not look like a fault of our caller's.
absl::Status ErrorOf(int http_code, std::string_view body);

// What failed and in which fields, but none of the values that the API server
// quotes in its own message. `status` comes from ErrorOf.
absl::Status WithoutValues(const absl::Status& status);

// Requests to one API server. It waits out Retry-After within each
// request's timeout, and renews its credential after a 401. Thread-safe.
class Client {
 public:
  explicit Client(Config config);

  // The body of a successful response.
  absl::StatusOr<std::string> Send(const Request& request,
                                   const std::stop_token& stop = {});

  // Sends them all at once, and returns their results in order.
  std::vector<absl::StatusOr<std::string>> SendAll(
      std::span<const Request> requests, const std::stop_token& stop = {});

  // Calls `consume` with an empty buffer once a successful response begins, and
  // then whenever more has been appended; it erases what it has used. Returns
  // when the response ends or `consume` fails.
  absl::Status Stream(const Request& request, const std::stop_token& stop,
                      absl::FunctionRef<absl::Status(std::string&)> consume);

  const Config& config() const { return config_; }

 private:
  const Config config_;
  Credentials credentials_;
  Transport transport_;
};

}  // namespace trimtab::kube
