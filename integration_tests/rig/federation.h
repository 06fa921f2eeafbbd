// A hub with three members, each behind a proxy. The third lacks the test
// kinds.
#pragma once

#include <deque>

#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/proxy.h"
#include "libs/cluster/direct.h"

namespace trimtab::rig {

struct Member {
  explicit Member(std::string member_name);

  // By the CLI, and through the proxy.
  void Join(std::vector<std::string> flags = {}) const;

  const std::string name;
  const std::unique_ptr<sandbox::ControlPlane> plane;
  cluster::DirectCluster admin;
  Proxy proxy;
};

// From 1. All are started and joined on first use, with the gateway and the
// service.
Member& TheMember(int number);

// Kills the service, and starts it so that it leads at once.
void RestartFederation(std::vector<std::string> flags = {},
                       const std::string& gateway = "");
// Waits until every Propagation has had a pass, and nothing is queued or
// running.
void AwaitFederationAtRest();

// The writes to the hub that are about Propagations, and all to the members.
class FederationAudit {
 public:
  FederationAudit();
  // As Audit::Writes, after "hub: " or "member-N: ", and without the object's
  // name.
  std::vector<std::string> Writes() const;

 private:
  std::deque<Audit> audits_;
};

// The account `deployer` may do anything in the test's namespace on every
// member.
class FederationTest : public WorldTest {
 protected:
  FederationTest();
  void TearDown() override;

  const Corner& On(int member) const { return corners_.at(member - 1); }

  // By default it has the ConfigMap NAME, and goes to the first two members.
  json::Value MakePropagation(const std::string& name,
                              const std::string& spec = "{}") const;
  void Propagate(const std::string& name, const std::string& spec = "{}") const;
  // The same, and waits until it is ready.
  void PropagateReady(const std::string& name,
                      const std::string& spec = "{}") const;

  // "READY APPLIED/READY_REVISION REASON", or empty if the status has no such
  // member.
  std::string StandingOf(const std::string& name, int member) const;
  // Refuses connections to a member, and waits until the hub has noticed.
  void Cut(int member) const;
  void Mend(int member) const;

  // YAML for a spec's fields.
  static std::string Placed(const std::vector<int>& members);
  static std::string Map(const std::string& name, const std::string& data);
  static std::string Deployment(const std::string& name,
                                const std::string& image);
  // As its controller would, for the generation that the member has now.
  void RollOut(int member, const std::string& deployment) const;

 private:
  std::deque<Corner> corners_;
};

}  // namespace trimtab::rig
