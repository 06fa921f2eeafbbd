// What the gateway finds out about a member with its own rights there.
// gateway.proto describes both calls.
#pragma once

#include <stop_token>
#include <string>

#include "services/gateway/sites.h"

namespace trimtab::gateway {

absl::StatusOr<v1::ProbeResponse> ProbeMember(Sites& sites,
                                              const std::string& name,
                                              const std::stop_token& stop);

absl::StatusOr<v1::SurveyResponse> SurveyMember(
    Site& site, const v1::SurveyRequest& request, const std::stop_token& stop);

}  // namespace trimtab::gateway
