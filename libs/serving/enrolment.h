#pragma once

#include <functional>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "libs/serving/identity.h"
#include "libs/serving/registrar.h"

namespace trimtab::serving {

// Keeps an Identity in step with an authority, by the loop that
// certificates.proto describes. The key never leaves memory. Thread-safe.
class Enrolment {
 public:
  struct Options {
    std::string authority = kSuiteAuthority;
    // Called, on another thread, when open connections can no longer be
    // trusted.
    std::function<void()> on_cut = [] {};
    // For one who verifies through others: whether they have the loaded trust.
    // Until then it is not acknowledged.
    std::function<bool()> published = [] { return true; };
  };

  Enrolment(Registrar& registrar, Identity& identity, Options options);
  // Tells the authority not to wait for us. Stop making handshakes first.
  ~Enrolment();

  // OK from the first time that the identity is complete; until then, why not.
  absl::Status ready() const;

 private:
  absl::Status Trust(const certs::Bundle& bundle);
  absl::Status Renew(const std::stop_token& stop);
  // Returns how long it may rest.
  absl::StatusOr<absl::Duration> CatchUp(const std::stop_token& stop);
  void Wake();
  void Loop(const std::stop_token& stop);
  void Listen(const std::stop_token& stop);

  Registrar& registrar_;
  Identity& identity_;
  const Options options_;

  // For Loop alone.
  certs::AcknowledgeRequest loaded_;
  certs::Bundle bundle_;
  int unpublished_ = 0;
  absl::Time renew_at_ = absl::InfinitePast();

  mutable absl::Mutex mutex_;
  bool news_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status ready_ ABSL_GUARDED_BY(mutex_) =
      absl::UnavailableError("it has not asked yet");
  std::jthread loop_;
  std::jthread listener_;
};

}  // namespace trimtab::serving
