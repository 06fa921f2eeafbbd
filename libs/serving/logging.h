#pragma once

#include <string>

namespace trimtab::serving {

// Sends LOG, gRPC's too, to standard error as one JSON object a line, with the
// members time, level, service, source and message. Call once.
void StartJsonLogs(const std::string& service, bool verbose);

}  // namespace trimtab::serving
