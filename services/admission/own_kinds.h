#pragma once

#include <memory>

#include "libs/cluster/cluster.h"
#include "libs/serving/service.h"
#include "services/admission/reviewer.h"

namespace trimtab::admission {

// Refuses what no schema can, with the very code that would later refuse it in
// a status.
std::unique_ptr<Reviewer> OwnKindsReviewer(serving::Service& service,
                                           cluster::Cluster& gateway);

}  // namespace trimtab::admission
