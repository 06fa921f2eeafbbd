#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "libs/engine/view.h"

namespace trimtab::admission {

// What API servers have been told: the registrations as they are stored.
// Thread-safe.
class Publication {
 public:
  explicit Publication(cluster::Cluster& gateway);
  ~Publication();

  absl::Status health() const;

  // The hooks whose registration has another caBundle than `trust`.
  std::vector<std::string> Behind(const std::string& trust) const;
  // Whether the hook's registration has a path with this token.
  bool HasToken(std::string_view hook, std::string_view token) const;

 private:
  std::array<std::unique_ptr<engine::View>, 2> views_;
};

}  // namespace trimtab::admission
