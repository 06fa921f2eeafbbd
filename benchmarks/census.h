// Trimtab's side of an operator that looks at pods: a Census counts those that
// match its selector.
#pragma once

#include <string>

#include "benchmarks/lab.h"

namespace trimtab::bench {

// Creates the Census `name`, for the operator of that name.
absl::Status CreateCensus(Lab& lab, const std::string& name,
                          const std::string& selector);

// Starts a reconciler as the process `name`, and creates its Controller, which
// watches `related` as well as pods.
absl::Status StartCensusController(Lab& lab, const std::string& name,
                                   const api::Kind& related);

// Waits until every Census is ready, and returns their counts.
absl::StatusOr<std::string> AwaitCensuses(Lab& lab);

// Removes all Controllers and Censuses.
absl::Status ClearCensuses(Lab& lab);

}  // namespace trimtab::bench
