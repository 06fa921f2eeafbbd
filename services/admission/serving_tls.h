#pragma once

#include <openssl/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/serving/identity.h"

namespace trimtab::admission {

// What the HTTPS server presents, and whom it lets in. Each handshake uses what
// is loaded then. Thread-safe.
class ServingTls {
 public:
  struct Options {
    // NAME=FOLDER, where the folder has tls.crt and tls.key. The later of two
    // with one name counts.
    std::vector<std::string> named;
    // If set, a client needs a certificate from an authority in this file, and
    // with `client_name`, one that has that common name.
    std::string client_ca;
    std::string client_name;
  };

  static absl::StatusOr<std::unique_ptr<ServingTls>> Load(
      std::shared_ptr<serving::Identity> identity, Options options);

  // Reads the files again. Whatever is unusable leaves what was loaded.
  absl::Status Reload();

  // This must outlive `context`.
  void Configure(SSL_CTX* context);

 private:
  struct Presented;

  ServingTls(std::shared_ptr<serving::Identity> identity, Options options)
      : identity_(std::move(identity)), options_(std::move(options)) {}

  absl::Status Set(const std::string& name, const pki::KeyPair& pair);
  bool Present(SSL* connection);
  bool Admits(X509_STORE_CTX* chain);

  const std::shared_ptr<serving::Identity> identity_;
  const Options options_;
  absl::Mutex mutex_;
  // The default is under the empty name.
  std::map<std::string, std::shared_ptr<const Presented>> presented_
      ABSL_GUARDED_BY(mutex_);
  std::vector<pki::Certificate> client_roots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::admission
