// Checks a Gateway's listeners, by the rules of the Gateway API. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "services/orchestrator/asker.h"

namespace trimtab::orchestrator::gateways {

struct Fault {
  std::string reason;
  std::string message;
};

struct Listener {
  bool valid() const { return !unaccepted && !conflict; }
  // Its entry in the status.
  json::Value Status(const json::Value& gateway, bool programmed,
                     absl::Time now) const;

  std::string name;
  std::string protocol;
  int64_t port = 0;
  std::optional<Fault> unaccepted;
  std::optional<Fault> conflict;
  std::optional<Fault> unresolved;
  bool takes_routes = false;
  int64_t routes = 0;
};

// Whether its proxy sees nothing outside the Gateway's namespace.
bool IsConfined(const json::Value& configuration);

// Where the proxy listens for it.
int64_t TargetPort(const json::Value& configuration, const Listener& listener);

std::vector<Listener> CheckListeners(const json::Value& gateway,
                                     const json::Value& configuration,
                                     Asker& asker);

}  // namespace trimtab::orchestrator::gateways
