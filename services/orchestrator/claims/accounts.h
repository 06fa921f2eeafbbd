#pragma once

#include "libs/claims/definition.h"
#include "libs/kube/names.h"
#include "services/orchestrator/built_in.h"

namespace trimtab::orchestrator::claims {

namespace logic = ::trimtab::claims;

// It makes CRDs and roles, and sees no tenant's input.
inline kube::ServiceAccount DefinitionsAccount(const Context& context) {
  return {context.suite_namespace, "trimtab-definitions"};
}

// It has rights on the kinds of claims and composites alone, and on Secrets.
inline kube::ServiceAccount ClaimsAccount(const Context& context) {
  return {context.suite_namespace, "trimtab-claims"};
}

}  // namespace trimtab::orchestrator::claims
