// The CRDs that a CompositeResourceDefinition stands for. Pure.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"

namespace trimtab::claims {

// The composite's CRD and, if the definition offers one, the claim's. An error
// is InvalidArgument, and names the field. Only the API server checks the
// author's schemas.
absl::StatusOr<std::vector<json::Value>> RenderCrds(
    const json::Value& definition);

// Fills in the defaults of the CRD's schema, as the API server would.
void ApplyDefaults(const json::Value& crd, json::Value& object);

}  // namespace trimtab::claims
