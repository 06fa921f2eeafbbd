#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "libs/engine/view.h"
#include "services/admission/hook_spec.h"
#include "trimtab/admission/v1/handler.pb.h"

namespace trimtab::admission {

// Looks up one hook's related objects, as its account, in the gateway's caches
// and their indices. It keeps those caches running. Thread-safe.
class Relatives {
 public:
  static constexpr size_t kMaxValues = 256;
  static constexpr size_t kMaxBytes = size_t{16} << 20;

  Relatives(cluster::Cluster& gateway, const HookSpec& spec);
  ~Relatives();

  // Fills `request.related`. It blocks. It fails rather than give a part.
  // `charge` is told the size of each object, and may refuse it.
  absl::Status Add(v1::ReviewRequest& request, const std::stop_token& stop,
                   absl::FunctionRef<absl::Status(size_t)> charge) const;

  // See View::health.
  absl::Status health() const;

 private:
  cluster::Cluster& gateway_;
  const HookSpec& spec_;
  std::vector<std::unique_ptr<engine::View>> views_;
};

}  // namespace trimtab::admission
