#include "services/certificates/hooks.h"

#include "absl/strings/str_cat.h"
#include "libs/serving/call.h"
#include "trimtab/certificates/v1/hooks.grpc.pb.h"

namespace trimtab::certificates {
namespace {

using Stub = v1::Hooks::Stub;

constexpr absl::Duration kTimeout = absl::Seconds(10);
constexpr size_t kMaxChannels = 64;

}  // namespace

std::shared_ptr<grpc::Channel> Hooks::ChannelTo(const HookAddress& hook) {
  const std::string id = hook.account.SpiffeId(settings_.trust_domain);
  const absl::MutexLock lock(mutex_);
  // Addresses that specs no longer name should not be kept for good.
  if (channels_.size() > kMaxChannels) channels_.clear();
  auto& channel = channels_[absl::StrCat(hook.address, " ", id)];
  if (channel == nullptr)
    channel = serving::Dial({.address = hook.address,
                             .peer_id = id,
                             .identity = identity_,
                             .mutual = true});
  return channel;
}

absl::StatusOr<std::string> Hooks::Customize(const HookAddress& hook,
                                             const std::string& certificate,
                                             const std::stop_token& stop) {
  v1::CustomizeRequest request;
  request.set_certificate(certificate);
  Stub stub(ChannelTo(hook));
  const auto reply = serving::Call(stub, &Stub::Customize, request,
                                   {.timeout = kTimeout, .stop = stop});
  if (reply.ok()) return reply->spec_patch();
  return absl::Status(absl::IsUnavailable(reply.status())
                          ? absl::StatusCode::kUnavailable
                          : absl::StatusCode::kUnknown,
                      absl::StrCat("the customizer at ", hook.address,
                                   " failed: ", reply.status().message()));
}

absl::StatusOr<v1::CheckConvergenceResponse> Hooks::Check(
    const HookAddress& hook, const v1::CheckConvergenceRequest& request,
    const std::stop_token& stop) {
  Stub stub(ChannelTo(hook));
  return serving::Call(stub, &Stub::CheckConvergence, request,
                       {.timeout = kTimeout, .stop = stop});
}

}  // namespace trimtab::certificates
