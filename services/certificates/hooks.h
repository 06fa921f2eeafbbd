#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/synchronization/mutex.h"
#include "libs/serving/channel.h"
#include "services/certificates/authority_spec.h"
#include "trimtab/certificates/v1/hooks.pb.h"

namespace trimtab::certificates {

// Calls to users' implementations of hooks.proto. Thread-safe.
class Hooks {
 public:
  Hooks(std::shared_ptr<serving::Identity> identity, const Settings& settings)
      : identity_(std::move(identity)), settings_(settings) {}

  // The merge patch for the spec.
  absl::StatusOr<std::string> Customize(const HookAddress& hook,
                                        const std::string& certificate,
                                        const std::stop_token& stop);
  absl::StatusOr<v1::CheckConvergenceResponse> Check(
      const HookAddress& hook, const v1::CheckConvergenceRequest& request,
      const std::stop_token& stop);

 private:
  std::shared_ptr<grpc::Channel> ChannelTo(const HookAddress& hook);

  const std::shared_ptr<serving::Identity> identity_;
  const Settings& settings_;
  absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<grpc::Channel>> channels_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::certificates
