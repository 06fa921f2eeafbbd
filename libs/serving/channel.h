// Both ends of a gRPC connection, so that their settings agree.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "libs/serving/identity.h"

namespace grpc {
class Channel;
class ServerBuilder;
}  // namespace grpc

namespace trimtab::serving {

// The CertificateAuthority that the suite secures itself with, and the
// ConfigMap in the suite's namespace that holds its `ca.crt` and the
// `trustDomain`.
inline constexpr char kSuiteAuthority[] = "trimtab";
inline constexpr char kTrustConfigMap[] = "trimtab-trust";

inline constexpr int kMaxMessageBytes = 64 << 20;
// For a request to one of the suite's services. gRPC holds all of it before the
// caller can be authenticated, but refuses a longer one at its first bytes.
inline constexpr int kMaxRequestBytes = 8 << 20;

// Gives the token to send with the next call.
using TokenSource = std::function<absl::StatusOr<std::string>()>;

// Follows a file that the kubelet rotates, a second behind at most.
TokenSource TokenFile(std::string path);

struct DialOptions {
  // "HOST:PORT", or "unix:PATH", which uses no TLS.
  std::string address;
  // The SPIFFE ID that the server's certificate must hold.
  std::string peer_id;
  std::shared_ptr<Identity> identity;
  bool mutual = false;  // Show our own certificate.
  // For `trimtab` alone, towards a program on this machine: no TLS on TCP.
  bool plain = false;
};

// Connects on first use, and again whenever it must.
std::shared_ptr<grpc::Channel> Dial(const DialOptions& options);

// `port` is set when the server starts. With a `caller_id`, only a client whose
// certificate holds that SPIFFE ID gets through.
absl::Status Listen(grpc::ServerBuilder& builder, const std::string& address,
                    const Identity& identity, int& port,
                    const std::string& caller_id = "");

}  // namespace trimtab::serving
