#pragma once

#include "services/admission/routes.h"

namespace trimtab::admission {

// Serves admission.proto until a signal.
absl::Status Serve(const Route::Parts& parts, const Routes& routes,
                   const std::function<absl::Status()>& ready);

}  // namespace trimtab::admission
