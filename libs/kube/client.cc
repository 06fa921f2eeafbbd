#include "libs/kube/client.h"

#include <algorithm>
#include <numeric>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/os/wait.h"

namespace trimtab::kube {
namespace {

constexpr std::string_view kSummaryPayload = "trimtab.io/summary";

absl::StatusCode CodeOf(int http_code, std::string_view reason) {
  using enum absl::StatusCode;
  switch (http_code) {
    case 400:
    case 413:
    case 415:
    case 422:
      return kInvalidArgument;
    case 403:
      return kPermissionDenied;
    case 404:
      return kNotFound;
    case 405:
      return kUnimplemented;
    case 409:
      return reason == "AlreadyExists" ? kAlreadyExists : kAborted;
    case 410:
      return kOutOfRange;
    case 429:
      return kResourceExhausted;
    case 500:
      return kInternal;
    default:
      return kUnavailable;
  }
}

// The server did not act on the request. A bare 429 is an answer: an eviction
// that a disruption budget forbids.
bool AsksToRetry(const Response& response) {
  return (response.code == 429 || response.code == 503) &&
         response.retry_after > absl::ZeroDuration();
}

}  // namespace

absl::Status ErrorOf(int http_code, std::string_view body) {
  const json::Value status = json::Parse(body).value_or(nullptr);
  const std::string_view reason = json::StringAt(status, {"reason"});
  std::string message(json::StringAt(status, {"message"}));
  if (http_code == 401) {
    message = "the API server rejected our credentials";
  } else if (message.empty()) {
    message = absl::StrCat("the API server answered HTTP ", http_code);
  }
  absl::Status error(CodeOf(http_code, reason), message);

  std::string summary =
      absl::StrCat("the API server answered HTTP ", http_code, " ", reason);
  for (const auto& cause : json::ArrayAt(status, {"details", "causes"})) {
    absl::StrAppend(&summary, "; ", json::StringAt(cause, {"field"}), ": ",
                    json::StringAt(cause, {"reason"}));
  }
  error.SetPayload(kSummaryPayload, absl::Cord(summary));
  return error;
}

absl::Status WithoutValues(const absl::Status& status) {
  const auto summary = status.GetPayload(kSummaryPayload);
  if (!summary) return status;
  return {status.code(),
          absl::StrCat(std::string(*summary),
                       " (its message is withheld: it may quote the Secret)")};
}

Client::Client(Config config)
    : config_(std::move(config)), credentials_(config_), transport_(config_) {}

absl::StatusOr<std::string> Client::Send(const Request& request,
                                         const std::stop_token& stop) {
  return std::move(SendAll({&request, 1}, stop)[0]);
}

std::vector<absl::StatusOr<std::string>> Client::SendAll(
    std::span<const Request> requests, const std::stop_token& stop) {
  const absl::Time start = os::Monotonic();
  const auto time_left = [&](size_t index) {
    return start + requests[index].timeout - os::Monotonic();
  };
  std::vector<absl::StatusOr<std::string>> results(
      requests.size(), absl::CancelledError("the request was cancelled"));
  std::vector<size_t> pending(requests.size());
  std::iota(pending.begin(), pending.end(), 0);
  for (int round = 1; !pending.empty() && !stop.stop_requested(); ++round) {
    const auto credential = credentials_.Get();
    if (!credential.ok()) {
      for (const size_t index : pending) results[index] = credential.status();
      break;
    }
    std::vector<std::unique_ptr<Exchange>> exchanges;
    exchanges.reserve(pending.size());
    for (const size_t index : pending) {
      exchanges.push_back(transport_.Start(requests[index], *credential,
                                           time_left(index), false));
    }
    const std::stop_callback cancel(stop, [&] {
      for (const auto& exchange : exchanges) exchange->Cancel();
    });

    std::vector<size_t> again;
    absl::Duration pause;
    for (size_t i = 0; i < pending.size(); ++i) {
      const size_t index = pending[i];
      absl::StatusOr<Response> response = exchanges[i]->Wait();
      if (!response.ok()) {
        results[index] = response.status();
      } else if (response->code / 100 == 2) {
        results[index] = std::move(response->body);
      } else {
        results[index] = ErrorOf(response->code, response->body);
        const absl::Duration delay = std::max(
            response->retry_after,
            os::Backoff(round, absl::Milliseconds(250), absl::Seconds(8)));
        if (AsksToRetry(*response) && delay < time_left(index)) {
          pause = std::max(pause, delay);
          again.push_back(index);
        } else if (response->code == 401 && round == 1 &&
                   credentials_.Replace(**credential)) {
          again.push_back(index);
        }
      }
    }
    pending = std::move(again);
    if (pause > absl::ZeroDuration()) os::Sleep(stop, pause);
  }
  return results;
}

absl::Status Client::Stream(
    const Request& request, const std::stop_token& stop,
    absl::FunctionRef<absl::Status(std::string&)> consume) {
  ABSL_ASSIGN_OR_RETURN(const auto credential, credentials_.Get());
  const auto exchange =
      transport_.Start(request, credential, request.timeout, true);
  const std::stop_callback cancel(stop, [&] { exchange->Cancel(); });
  if (exchange->AwaitSuccess()) {
    std::string buffer;
    do {
      ABSL_RETURN_IF_ERROR(consume(buffer));
    } while (exchange->Read(buffer));
  }
  ABSL_ASSIGN_OR_RETURN(const Response response, exchange->Wait());
  if (response.code / 100 == 2) return absl::OkStatus();
  if (response.code == 401) credentials_.Replace(*credential);
  if (AsksToRetry(response)) os::Sleep(stop, response.retry_after);
  return ErrorOf(response.code, response.body);
}

}  // namespace trimtab::kube
