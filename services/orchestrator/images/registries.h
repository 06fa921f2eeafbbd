// ImageRegistries: the only places that the orchestrator fetches images from.
#pragma once

#include <span>

#include "libs/oci/repository.h"

namespace trimtab::orchestrator::images {

inline constexpr char kRegistryKind[] = "ImageRegistry";

absl::Status CheckRegistry(const json::Value& registry);

// The first of `registries` for the image's host. `lane` is as in web::Site.
absl::StatusOr<oci::Registry> RegistryFor(
    const oci::Reference& image, std::span<const json::Value> registries,
    std::string lane);

}  // namespace trimtab::orchestrator::images
