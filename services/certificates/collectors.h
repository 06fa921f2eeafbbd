// The service's own metrics.
#pragma once

#include "libs/engine/controller.h"
#include "libs/serving/metrics.h"
#include "services/certificates/keyring.h"

namespace trimtab::certificates {

// Of what this replica has loaded, and signs with.
void CollectAuthorities(const Keyring& keyring, serving::Samples& samples);
// From the statuses of the controllers' parents.
void CollectStatuses(const engine::Controller& authorities,
                     const engine::Controller& certificates,
                     serving::Samples& samples);

}  // namespace trimtab::certificates
