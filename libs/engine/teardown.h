// The two ways in which a pass lets go of a parent.
#pragma once

#include "libs/engine/pass_state.h"

namespace trimtab::engine {

// One step for a parent that is being deleted: Finalize, then its children,
// then the finalizer.
absl::Status TearDown(PassState& state);

// Takes the finalizers off it and its children, with no cleanup.
absl::Status Release(PassState& state);

}  // namespace trimtab::engine
