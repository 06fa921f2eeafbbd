// Where Kubernetes objects keep a caBundle. Pure.
#pragma once

#include <string>
#include <vector>

#include "libs/engine/spec.h"

namespace trimtab::certificates {

std::vector<engine::Kind> InjectableKinds();

// The merge patch that gives `object` that trust; null if it has it, or has no
// place for it.
json::Value InjectionPatch(const json::Value& object, const std::string& trust);

}  // namespace trimtab::certificates
