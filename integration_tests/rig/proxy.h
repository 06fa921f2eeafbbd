#pragma once

#include <list>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "libs/os/file.h"

namespace trimtab::rig {

// A plain TCP connection to "IP:PORT" on loopback; not valid if that fails.
os::Descriptor Connect(const std::string& address);

// A TCP proxy on loopback that can cut, stall and delay what passes through it.
class Proxy {
 public:
  // `target` is "IP:PORT", or the name of a Unix socket in the sandbox's
  // folder.
  explicit Proxy(std::string target);
  ~Proxy();

  const std::string& address() const { return address_; }

  // For new connections, as a load balancer would.
  void SetTarget(std::string target);
  // Closes every open connection.
  void Cut();
  // While down, it also closes each new one.
  void SetDown(bool down);
  // While stalled, bytes wait; none is lost.
  void SetStalled(bool stalled);
  void SetDelay(absl::Duration delay);
  // Open connections stay open and lose all their bytes for good. New ones
  // work.
  void Silence();
  // Closes a connection once the target has sent that many bytes on it.
  void CutRepliesAt(size_t bytes);

 private:
  struct Link;

  void Accept();
  void Copy(Link& link, int from, int to);

  std::string target_ ABSL_GUARDED_BY(mutex_);
  const std::string address_;
  os::Descriptor listener_;
  absl::Mutex mutex_;
  bool down_ ABSL_GUARDED_BY(mutex_) = false;
  bool flowing_ ABSL_GUARDED_BY(mutex_) = true;
  absl::Duration delay_ ABSL_GUARDED_BY(mutex_);
  size_t reply_limit_ ABSL_GUARDED_BY(mutex_) = SIZE_MAX;
  std::list<Link> links_;
  std::jthread acceptor_;
};

}  // namespace trimtab::rig
