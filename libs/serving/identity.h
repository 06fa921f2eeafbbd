#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "libs/pki/issue.h"

namespace grpc::experimental {
class InMemoryCertificateProvider;
}

namespace trimtab::serving {

// What a process presents and trusts in TLS. Every channel and server that was
// given it uses a change from its next handshake on. Whatever is refused leaves
// the previous material in use. Thread-safe.
class Identity {
 public:
  struct Material {
    std::string trust;
    pki::KeyPair pair;
    absl::Time trust_expiry;  // Of the authority that lasts longest.
    absl::Time pair_expiry;
  };

  Identity();

  // One that only verifies.
  static absl::StatusOr<std::shared_ptr<Identity>> Trusting(
      const std::string& pem);
  static absl::StatusOr<std::shared_ptr<Identity>> FromFolder(
      const std::string& folder);

  // All three are cheap if nothing has changed.
  absl::Status SetTrust(const std::string& pem);
  absl::Status SetPair(const pki::KeyPair& pair);
  // Loads ca.crt, tls.crt and tls.key.
  absl::Status Load(const std::string& folder);

  std::shared_ptr<const Material> material() const;

  // One for each use: gRPC logs errors if one provider's users want different
  // halves.
  const auto& roots() const { return roots_; }
  const auto& pair() const { return pair_; }
  const auto& both() const { return both_; }

 private:
  using Provider = grpc::experimental::InMemoryCertificateProvider;

  const std::shared_ptr<Provider> roots_;
  const std::shared_ptr<Provider> pair_;
  const std::shared_ptr<Provider> both_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Material> material_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::serving
