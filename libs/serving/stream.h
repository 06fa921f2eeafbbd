// This header brings gRPC's with it: include it from .cc files only.
#pragma once

#include <grpcpp/support/server_callback.h>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "absl/synchronization/mutex.h"
#include "libs/serving/call.h"
#include "libs/serving/service.h"

namespace trimtab::serving {

// The server's end of a stream of messages. It keeps one write outstanding,
// finishes exactly once, ends at shutdown, and has the caller's rights reviewed
// for as long as it is open. Make it with std::make_shared.
template <typename Message>
class Stream : public grpc::ServerWriteReactor<Message>,
               public std::enable_shared_from_this<Stream<Message>> {
 public:
  // Returns what to hand to gRPC.
  grpc::ServerWriteReactor<Message>* Start() {
    self_ = this->shared_from_this();
    on_drain_.emplace(service_.draining(), [this] {
      End(absl::UnavailableError(
          "this replica is shutting down: resume elsewhere"));
    });
    service_.executor().Post([self = self_] { self->KeepReviewing(); });
    return this;
  }

  void OnWriteDone(bool ok) final {
    {
      const absl::MutexLock lock(mutex_);
      writing_ = false;
      if (!ok && !end_) end_ = absl::CancelledError("");
    }
    Pump();
  }

  void OnCancel() final { End(absl::CancelledError("")); }

  void OnDone() final {
    // Closing may block, and this is gRPC's thread.
    service_.executor().Post([self = std::move(self_)] {
      self->on_drain_.reset();
      self->Close();
    });
  }

 protected:
  Stream(Service& service, const char* method)
      : service_(service), method_(method) {}

  // Runs on the executor, one at a time, and may block. Returns when to run
  // again, or the error that ends the stream.
  virtual absl::StatusOr<absl::Duration> Review() = 0;
  // Fills `message`, or returns false; it may also set `end_`.
  virtual bool Next(Message& message) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) = 0;
  // Lets go of whatever calls Pump. A last Review may still be running.
  virtual void Close() = 0;

  // Starts the next write, or finishes, unless a write is outstanding.
  void Pump() {
    absl::ReleasableMutexLock lock(mutex_);
    if (writing_ || finished_) return;
    if (!end_ && Next(message_)) {
      writing_ = true;
      lock.Release();
      this->StartWrite(&message_);
    } else if (end_) {
      finished_ = true;
      const absl::Status status = *end_;
      lock.Release();
      service_.dispatcher().Count(method_, status);
      this->Finish(ToGrpc(status));
    } else {
      message_ = {};  // An idle stream should not hold its last chunk.
    }
  }

  // Runs `task` on the executor, unless the stream has gone by then.
  void After(absl::Duration delay, std::function<void()> task) {
    service_.executor().PostAfter(
        delay, [weak = this->weak_from_this(), task = std::move(task)] {
          if (const auto self = weak.lock()) task();
        });
  }

  // Requested when the stream ends.
  std::stop_token stop() const { return stop_.get_token(); }

  Service& service_;
  absl::Mutex mutex_;
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);

 private:
  void End(const absl::Status& status) {
    stop_.request_stop();
    {
      const absl::MutexLock lock(mutex_);
      if (!end_) end_ = status;
    }
    Pump();
  }

  void KeepReviewing() {
    if (stop_.stop_requested()) return;
    const absl::StatusOr<absl::Duration> next = Review();
    if (!next.ok()) {
      End(next.status());
      return;
    }
    Pump();
    After(*next, [this] { KeepReviewing(); });
  }

  const char* const method_;
  std::shared_ptr<Stream> self_;
  std::stop_source stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_drain_;
  Message message_;  // gRPC's while `writing_`.
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace trimtab::serving
