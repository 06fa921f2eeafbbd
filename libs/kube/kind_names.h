#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "libs/kube/discovery.h"

namespace trimtab::kube {

// In every version, a group's preferred one first.
absl::StatusOr<std::vector<Resource>> ListableResources(
    Client& client, const std::stop_token& stop = {});

// The kind that a person means by `name`, as kubectl takes it: the kind, its
// plural or a short name, in any case, perhaps followed by ".GROUP" or
// ".VERSION.GROUP". The core group wins; a name that fits several others is an
// error that lists them.
absl::StatusOr<Resource> KindNamed(Client& client, std::string_view name);

}  // namespace trimtab::kube
