#pragma once

#include <map>
#include <string>

#include "libs/oci/repository.h"

namespace trimtab::oci {

using Files = std::map<std::string, std::string>;

// What a ConfigMap can hold.
inline constexpr size_t kMaxFileBytes = size_t{1} << 20;

// The plain files of a tar archive, which may be gzipped. It may have no folder
// but ".", and no link.
absl::StatusOr<Files> Unpack(std::string archive);

// The files of an artifact whose layers are each a titled file, as `oras push`
// makes them, or of an image whose layers Unpack takes.
absl::StatusOr<Files> PullFiles(Repository& repository,
                                const std::string& version);

}  // namespace trimtab::oci
