#pragma once

#include "services/federation/propagations.h"

namespace trimtab::federation {

void Collect(const PropagationParts& parts, serving::Samples& samples);

}  // namespace trimtab::federation
