#pragma once

#include "services/certificates/desk.h"

namespace trimtab::certificates {

// The RPC of that name, for a caller that has been authorized.
absl::StatusOr<v1::ValidateResponse> Validate(
    const Context& context, Desk& desk, const v1::ValidateRequest& request,
    const std::stop_token& stop);

}  // namespace trimtab::certificates
