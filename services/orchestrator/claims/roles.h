#pragma once

#include <span>
#include <string>
#include <vector>

#include "libs/json/json.h"
#include "libs/kube/names.h"

namespace trimtab::orchestrator::claims {

// Of the role that gives the suite its rights on a definition's kinds, and of
// its binding.
std::string SuiteRoleName(const std::string& definition);

// That role, bound to `account`, and one for tenants that is bound to nobody.
// They cover `crds`, which must be known to be the definition's own.
std::vector<json::Value> RolesFor(const std::string& definition,
                                  std::span<const json::Value> crds,
                                  const kube::ServiceAccount& account);

}  // namespace trimtab::orchestrator::claims
