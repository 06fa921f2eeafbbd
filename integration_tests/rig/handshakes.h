// Consumers of an authority, and constant mutual TLS among them.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/kube/names.h"
#include "libs/serving/enrolment.h"

namespace trimtab::rig {

// One full handshake by OpenSSL, in which each end verifies the other.
absl::Status Handshake(const serving::Identity::Material& client,
                       const serving::Identity::Material& server);

// The certificate service, as seen by `account`.
std::unique_ptr<serving::Registrar> RegistrarFor(
    const kube::ServiceAccount& account);

// A process that follows an authority over gRPC. It can be slow to load what it
// is given.
class Follower : private serving::Registrar {
 public:
  // Waits until it has a certificate.
  Follower(const kube::ServiceAccount& account, const std::string& authority,
           absl::Duration delay = {});
  ~Follower() override;

  // While frozen it goes on acknowledging, but loads nothing new.
  void SetFrozen(bool frozen);

  const std::shared_ptr<serving::Identity>& identity() const {
    return identity_;
  }
  int cuts() const { return cuts_; }

 private:
  absl::StatusOr<serving::certs::IssueResponse> Issue(
      const serving::certs::IssueRequest& request,
      const std::stop_token& stop) override;
  absl::StatusOr<serving::certs::AcknowledgeResponse> Acknowledge(
      const serving::certs::AcknowledgeRequest& request,
      const std::stop_token& stop) override;
  absl::Status WatchBundle(const std::string& authority,
                           const std::stop_token& stop,
                           absl::FunctionRef<void()> on_news) override;

  const std::unique_ptr<serving::Registrar> service_;
  const absl::Duration delay_;
  const std::shared_ptr<serving::Identity> identity_ =
      std::make_shared<serving::Identity>();
  std::atomic<bool> frozen_ = false;
  std::atomic<int> cuts_ = 0;
  serving::certs::Bundle shown_;
  std::optional<serving::Enrolment> enrolment_;
};

// Fresh handshakes between random pairs, from construction on.
class Handshakes {
 public:
  explicit Handshakes(std::vector<std::shared_ptr<serving::Identity>> peers);

  int count() const { return count_; }
  // The first, and how many; empty if none has failed.
  std::string failures() const;

 private:
  const std::vector<std::shared_ptr<serving::Identity>> peers_;
  std::atomic<int> count_ = 0;
  mutable absl::Mutex mutex_;
  int failed_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status first_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace trimtab::rig
