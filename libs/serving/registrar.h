#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "libs/kube/client.h"
#include "libs/serving/channel.h"
#include "trimtab/certificates/v1/certificates.pb.h"

namespace trimtab::serving {

namespace certs = ::trimtab::certificates::v1;

// The certificate service, as one caller sees it; certificates.proto says what
// the calls mean. They block, and return soon after `stop`. Thread-safe.
class Registrar {
 public:
  virtual ~Registrar() = default;

  virtual absl::StatusOr<certs::IssueResponse> Issue(
      const certs::IssueRequest& request, const std::stop_token& stop) = 0;
  virtual absl::StatusOr<certs::AcknowledgeResponse> Acknowledge(
      const certs::AcknowledgeRequest& request,
      const std::stop_token& stop) = 0;
  // Calls `on_news` for each message, until the stream ends.
  virtual absl::Status WatchBundle(const std::string& authority,
                                   const std::stop_token& stop,
                                   absl::FunctionRef<void()> on_news) = 0;
};

struct RegistrarAddress {
  std::string address;
  std::string peer_id;
  std::string ns;  // The suite's.
  TokenSource token;
};

// Over gRPC. It takes first trust from the suite's ConfigMap, with `client`.
std::unique_ptr<Registrar> RemoteRegistrar(RegistrarAddress where,
                                           kube::Client& client);

}  // namespace trimtab::serving
