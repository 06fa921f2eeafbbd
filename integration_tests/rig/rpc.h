// Calls to the services as a user makes them: with grpcurl, through reflection.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "libs/json/json.h"

namespace trimtab::rig {

// The first reply of `method`, such as "trimtab.gateway.v1.Gateway/Get". An
// empty `token` sends none. A stream is left after two seconds.
absl::StatusOr<json::Value> Rpc(const std::string& process,
                                const std::string& method,
                                const std::string& token,
                                const json::Value& request);

// The same for a method of the Orchestrator service, with every right.
absl::StatusOr<json::Value> Orchestrate(
    const std::string& method, const json::Value& request = json::Object(),
    const std::string& process = "orchestrator");

// The controller's entry in ListControllers; null if there is none.
json::Value InfoOf(const std::string& controller,
                   const std::string& process = "orchestrator");

// Waits until a controller has nothing queued and every parent has had a pass
// that began after this call. Whatever it was going to write is then written.
void AwaitRest(const std::string& controller,
               const std::string& process = "orchestrator");

}  // namespace trimtab::rig
