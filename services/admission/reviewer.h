#pragma once

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "libs/serving/channel.h"
#include "trimtab/admission/v1/handler.pb.h"

namespace trimtab::admission {

// The public Handler API, in process. Thread-safe.
class Reviewer {
 public:
  using Done = absl::AnyInvocable<void(absl::StatusOr<v1::ReviewResponse>) &&>;

  virtual ~Reviewer() = default;

  // Does not block. `done` is called once, on any thread, by about `deadline`;
  // `request` and this must last until then.
  virtual void Ask(const v1::ReviewRequest& request, absl::Time deadline,
                   Done done) = 0;

  // Whether it can be reached. It blocks for a second at most.
  virtual absl::Status Check() { return absl::OkStatus(); }
};

std::unique_ptr<Reviewer> RemoteReviewer(const serving::DialOptions& where);

}  // namespace trimtab::admission
