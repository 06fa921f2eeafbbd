#include "integration_tests/rig/proxy.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "integration_tests/rig/world.h"

namespace trimtab::rig {
namespace {

// Binds or connects a new socket.
os::Descriptor Open(const std::string& address,
                    int (*attach)(int, const sockaddr*, socklen_t)) {
  const bool local = !address.starts_with("127.");
  os::Descriptor result(
      socket(local ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (local) {
    // The folder's own path is too long for a socket's address.
    const os::Descriptor folder(
        open(TheFolder().Path("").c_str(), O_PATH | O_CLOEXEC));
    sockaddr_un where{.sun_family = AF_UNIX};
    absl::StrCat("/proc/self/fd/", folder.get(), "/", address)
        .copy(where.sun_path, sizeof where.sun_path - 1);
    if (attach(result.get(), reinterpret_cast<sockaddr*>(&where),
               sizeof where) != 0)
      return os::Descriptor();
    return result;
  }
  const int on = 1;
  setsockopt(result.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const size_t colon = address.find(':');
  sockaddr_in where{.sin_family = AF_INET,
                    .sin_port = htons(std::stoi(address.substr(colon + 1)))};
  inet_pton(AF_INET, address.substr(0, colon).c_str(), &where.sin_addr);
  if (attach(result.get(), reinterpret_cast<sockaddr*>(&where), sizeof where) !=
      0)
    return os::Descriptor();
  return result;
}

std::string NextAddress() {
  static int count = 0;
  return AddressOf(absl::StrCat("proxy-", ++count));
}

}  // namespace

os::Descriptor Connect(const std::string& address) {
  return Open(address, connect);
}

struct Proxy::Link {
  void Close() const {
    shutdown(near.get(), SHUT_RDWR);
    shutdown(far.get(), SHUT_RDWR);
  }

  os::Descriptor near, far;
  std::atomic<bool> silenced = false;
  std::jthread outward, inward;
};

Proxy::Proxy(std::string target)
    : target_(std::move(target)),
      address_(NextAddress()),
      listener_(Open(address_, bind)) {
  CHECK_EQ(listen(listener_.get(), 128), 0);
  acceptor_ = std::jthread([this] { Accept(); });
}

Proxy::~Proxy() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  SetStalled(false);
  Cut();
  links_.clear();
}

void Proxy::Accept() {
  while (true) {
    os::Descriptor near(
        accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!near.valid()) return;
    os::Descriptor far = Open(
        [this] {
          const absl::MutexLock lock(mutex_);
          return target_;
        }(),
        connect);
    const absl::MutexLock lock(mutex_);
    if (down_ || !far.valid()) continue;
    Link& link = links_.emplace_back();
    link.near = std::move(near);
    link.far = std::move(far);
    link.outward = std::jthread(
        [this, &link] { Copy(link, link.near.get(), link.far.get()); });
    link.inward = std::jthread(
        [this, &link] { Copy(link, link.far.get(), link.near.get()); });
  }
}

void Proxy::Copy(Link& link, int from, int to) {
  std::string buffer(1 << 16, '\0');
  size_t total = 0;
  for (ssize_t size = 0;
       (size = recv(from, buffer.data(), buffer.size(), 0)) > 0;) {
    mutex_.LockWhen(absl::Condition(&flowing_));
    const absl::Duration delay = delay_;
    const bool cut = from == link.far.get() && (total += size) > reply_limit_;
    mutex_.unlock();
    if (cut) break;
    absl::SleepFor(delay);
    if (!link.silenced && send(to, buffer.data(), size, MSG_NOSIGNAL) != size)
      break;
  }
  if (!link.silenced) link.Close();
}

void Proxy::SetTarget(std::string target) {
  const absl::MutexLock lock(mutex_);
  target_ = std::move(target);
}

void Proxy::Cut() {
  const absl::MutexLock lock(mutex_);
  for (const Link& link : links_) link.Close();
}

void Proxy::SetDown(bool down) {
  {
    const absl::MutexLock lock(mutex_);
    down_ = down;
  }
  if (down) Cut();
}

void Proxy::SetStalled(bool stalled) {
  const absl::MutexLock lock(mutex_);
  flowing_ = !stalled;
}

void Proxy::SetDelay(absl::Duration delay) {
  const absl::MutexLock lock(mutex_);
  delay_ = delay;
}

void Proxy::CutRepliesAt(size_t bytes) {
  const absl::MutexLock lock(mutex_);
  reply_limit_ = bytes;
}

void Proxy::Silence() {
  const absl::MutexLock lock(mutex_);
  for (Link& link : links_) link.silenced = true;
}

}  // namespace trimtab::rig
