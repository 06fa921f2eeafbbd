#pragma once

#include "libs/serving/service.h"
#include "services/certificates/desk.h"

namespace trimtab::certificates {

// Serves certificates.proto until a signal.
absl::Status Serve(serving::Service& service, const Context& context,
                   Desk& desk);

}  // namespace trimtab::certificates
