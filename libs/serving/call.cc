#include "libs/serving/call.h"

#include "absl/time/clock.h"

namespace trimtab::serving {

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

grpc::Status ToGrpc(const absl::Status& status) {
  // The message travels in a trailer, and clients drop large ones.
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, 2048))};
}

CallContext::CallContext(const CallOptions& options)
    : cancel_(options.stop, [this] { context_.TryCancel(); }) {
  if (!options.token.empty()) {
    context_.AddMetadata("authorization", "Bearer " + options.token);
  }
  for (const auto& [name, value] : options.headers)
    context_.AddMetadata(name, value);
  if (options.timeout != absl::InfiniteDuration()) {
    context_.set_deadline(absl::ToChronoTime(absl::Now() + options.timeout));
  }
}

}  // namespace trimtab::serving
