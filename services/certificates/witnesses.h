#pragma once

#include "services/certificates/backend.h"

namespace trimtab::certificates {

// Hears every consumer of a rotating authority. Unless `fresh`, it may read
// caches, and is then good only for the status.
absl::StatusOr<Evidence> Gather(const Context& context,
                                const AuthorityPass& pass, Phase phase,
                                const Signing& signing, bool fresh);

}  // namespace trimtab::certificates
