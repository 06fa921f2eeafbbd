#pragma once

#include <functional>
#include <memory>
#include <string>

#include "libs/cluster/cluster.h"

namespace grpc {
class Server;
}

namespace trimtab::rig {

// A proxy in front of the gateway that sees through TLS, so that a fault can be
// tied to one write or one kind. It passes a batch's writes on one at a time,
// and does so even if their sender has died meanwhile.
class Tap {
 public:
  // May block. Returning false loses the call, with the rest of its batch.
  using Hook = std::function<bool(const cluster::api::Write&)>;

  Tap();
  ~Tap();

  const std::string& address() const { return address_; }

  // Dry runs, and writes about Controllers and MemberClusters, pass without a
  // hook.
  void SetHooks(Hook before, Hook after);

  // Kills a process just before or just after the `nth` write from now, from 1.
  void KillAt(const std::string& process, int nth, bool after);
  bool killed() const;
  // Takes the hooks away, and waits for the writes that still have them.
  void Disarm();

  // Holds back the watches of that kind.
  void SetHeld(const std::string& kind, bool held);

 private:
  class Service;

  const std::string address_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace trimtab::rig
