#pragma once

#include "libs/engine/writer.h"
#include "services/federation/errand.h"

namespace trimtab::federation {

// Does the errand's removals, and confirms each by a read. `writer` acts on its
// member, as its account. Blocks.
void RemoveCopies(const Context& context, const Inspector& inspector,
                  engine::Writer& writer, const Errand& errand,
                  Outcome& outcome);

}  // namespace trimtab::federation
