#pragma once

#include <string>
#include <vector>

#include "integration_tests/rig/world.h"

namespace trimtab::rig {

// What ServiceAccounts have asked of the API server since this was made, from
// its own audit log. Leases and reviews are left out.
class Audit {
 public:
  explicit Audit(sandbox::ControlPlane& plane = TheSuite().plane());

  // Every attempt but dry runs, as "VERB RESOURCE[/SUBRESOURCE] NAME CODE".
  std::vector<std::string> Writes() const;
  // The URIs of the requests with that verb and resource.
  std::vector<std::string> Requests(const std::string& verb,
                                    const std::string& resource) const;
  // For each write, "USER" or "USER as IMPERSONATED".
  std::vector<std::string> Writers() const;

 private:
  sandbox::ControlPlane& plane_;
  size_t start_;
};

}  // namespace trimtab::rig
