#include "libs/serving/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "libs/os/file.h"
#include "libs/os/wait.h"

namespace trimtab::serving {
namespace {

namespace tls = grpc::experimental;

// A silent connection is noticed within the sum of these two.
constexpr int kPingMillis = 10'000;
constexpr int kPingTimeoutMillis = 10'000;

// gRPC has checked the chain. A host name proves nothing here: anyone who can
// make a Service can get one.
class IdentityVerifier : public tls::ExternalCertificateVerifier {
 public:
  explicit IdentityVerifier(std::string id) : id_(std::move(id)) {}

  bool Verify(tls::TlsCustomVerificationCheckRequest* request,
              std::function<void(grpc::Status)>,
              grpc::Status* result) override {
    const auto names = request->uri_names();
    *result = names.size() == 1 && names[0] == id_
                  ? grpc::Status::OK
                  : grpc::Status(grpc::StatusCode::UNAUTHENTICATED,
                                 "the peer's certificate is not for " + id_);
    return true;
  }

  void Cancel(tls::TlsCustomVerificationCheckRequest*) override {}

 private:
  std::string id_;
};

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(
    const DialOptions& options) {
  if (options.plain || options.address.starts_with("unix:")) {
    return grpc::InsecureChannelCredentials();
  }
  tls::TlsChannelCredentialsOptions settings;
  settings.set_root_certificate_provider(
      options.mutual ? options.identity->both() : options.identity->roots());
  if (options.mutual)
    settings.set_identity_certificate_provider(options.identity->both());
  settings.set_check_call_host(false);
  settings.set_certificate_verifier(
      tls::ExternalCertificateVerifier::Create<IdentityVerifier>(
          options.peer_id));
  return tls::TlsCredentials(settings);
}

}  // namespace

TokenSource TokenFile(std::string path) {
  struct Cache {
    absl::Mutex mutex;
    std::string token ABSL_GUARDED_BY(mutex);
    absl::Time read_at ABSL_GUARDED_BY(mutex) = absl::InfinitePast();
  };
  return [path = std::move(path),
          cache = std::make_shared<Cache>()]() -> absl::StatusOr<std::string> {
    const absl::MutexLock lock(cache->mutex);
    if (os::Monotonic() > cache->read_at + absl::Seconds(1)) {
      const auto text = os::ReadFile(path);
      if (!text.ok()) return absl::UnavailableError(text.status().message());
      cache->token = absl::StripAsciiWhitespace(*text);
      cache->read_at = os::Monotonic();
    }
    return cache->token;
  };
}

std::shared_ptr<grpc::Channel> Dial(const DialOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  // gRPC doubles this by itself for a server that objects.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMillis);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMillis);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kPingTimeoutMillis);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 2000);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Callers retry by themselves, and these layers cost CPU on every call.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Without a scheme, a host named "xds" or "ipv4" would pick another resolver.
  const std::string target = options.address.starts_with("unix:")
                                 ? options.address
                                 : "dns:///" + options.address;
  return grpc::CreateCustomChannel(target, CredentialsFor(options), arguments);
}

absl::Status Listen(grpc::ServerBuilder& builder, const std::string& address,
                    const Identity& identity, int& port,
                    const std::string& caller_id) {
  ABSL_ASSIGN_OR_RETURN(
      auto settings,
      tls::TlsServerCredentialsOptions::Create(
          caller_id.empty() ? identity.pair() : identity.both()));
  if (!caller_id.empty()) {
    settings.set_root_certificate_provider(identity.both());
    settings.set_cert_request_type(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    settings.set_certificate_verifier(
        tls::ExternalCertificateVerifier::Create<IdentityVerifier>(caller_id));
  }
  builder.AddListeningPort(address, tls::TlsServerCredentials(settings), &port);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.SetMaxSendMessageSize(kMaxMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(size_t{256} << 20));
  for (const auto& [name, value] : {
           std::pair{GRPC_ARG_ALLOW_REUSEPORT, 0},
           {GRPC_ARG_MAX_CONCURRENT_STREAMS, 4096},
           {GRPC_ARG_ENABLE_CHANNELZ, 0},
           {GRPC_ARG_KEEPALIVE_TIME_MS, 6 * kPingMillis},
           {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
           {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
           {GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
            kPingMillis / 2},
           // Only new connections see a new certificate, or a new replica.
           {GRPC_ARG_MAX_CONNECTION_AGE_MS, 3'600'000},
           {GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 120'000},
       }) {
    builder.AddChannelArgument(name, value);
  }
  return absl::OkStatus();
}

}  // namespace trimtab::serving
