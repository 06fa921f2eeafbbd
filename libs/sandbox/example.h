// The Website operator of examples/website, in a sandbox.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "libs/json/json.h"
#include "libs/sandbox/suite.h"

namespace trimtab::sandbox {

// Installs its CRD, its account and its role.
absl::Status InstallWebsiteKind(const Suite& suite);

// Starts a reconciler as the process "websites", with mutual TLS. `program` is
// the Python example if empty; another gets the SDK's environment variables.
absl::Status StartWebsiteReconciler(const Suite& suite,
                                    const std::string& program = "");

// The example's Controller, with the address of that process.
absl::StatusOr<json::Value> WebsiteController(const Suite& suite);

// Starts the tarball's compiled reconciler, and returns the Controller for it.
absl::StatusOr<json::Value> StartPackagedWebsites(const Suite& suite);

// Runs a file below the suite's root, with the SDK at hand.
os::Command PythonProgram(const Suite& suite, const std::string& file);

// Runs examples/unique_hosts as the process "unique-hosts", and waits until its
// hook is ready.
absl::Status StartUniqueHosts(const Suite& suite);

// Runs examples/database as the process "databases", and waits until its claim
// is offered.
absl::Status StartDatabases(const Suite& suite);

}  // namespace trimtab::sandbox
