// The two ways in which a service keeps its identity current.
#pragma once

#include <memory>
#include <string>

#include "libs/serving/enrolment.h"
#include "libs/serving/service.h"

namespace trimtab::serving {

// Reads the files now, and again each second.
absl::StatusOr<std::unique_ptr<Service::Upkeep>> FollowFolder(
    const std::string& folder, Identity& identity);

// Enrols with the suite's authority: over gRPC, if `registrar` is null.
std::unique_ptr<Service::Upkeep> FollowAuthority(Service& service,
                                                 Registrar* registrar,
                                                 Enrolment::Options options);

}  // namespace trimtab::serving
