#include "libs/web/client.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "libs/kube/transport.h"
#include "libs/os/wait.h"
#include "libs/web/url.h"

namespace trimtab::web {
namespace {

using CurlLong = long;  // NOLINT(google-runtime-int): libcurl's own type.

constexpr int kMaxRedirects = 5;
constexpr CurlLong kConnectSeconds = 10;
constexpr CurlLong kRequestSeconds = 30;

struct Exchange {
  CURLcode result = CURLE_OK;
  Response response;
  absl::Duration retry_after;
};

size_t OnBody(char* data, size_t, size_t size, void* target) {
  std::string& body = *static_cast<std::string*>(target);
  if (body.size() + size > Client::kMaxBodyBytes) return CURL_WRITEFUNC_ERROR;
  body.append(data, size);
  return size;
}

int OnProgress(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

absl::StatusOr<Exchange> Perform(const Site& site, const Request& request,
                                 std::stop_token stop) {
  // It keeps this thread's connections open.
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
      curl_easy_init(), curl_easy_cleanup);
  CURL* easy = handle.get();
  curl_slist* lines = curl_slist_append(nullptr, "Expect:");
  const absl::Cleanup reset = [&] {
    curl_easy_reset(easy);
    curl_slist_free_all(lines);
  };
  for (const Headers* headers : {&request.headers, &request.credentials}) {
    for (const auto& [name, value] : *headers) {
      const std::string line = absl::StrCat(name, ": ", value);
      if (std::ranges::any_of(line, absl::ascii_iscntrl))
        return absl::InvalidArgumentError("the header " + name +
                                          " has a control character");
      lines = curl_slist_append(lines, line.c_str());
    }
  }
  Exchange exchange{.response = {.url = request.url}};
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, CurlLong{1});
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, lines);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "trimtab");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, CurlLong{1});
  curl_easy_setopt(easy, CURLOPT_NOPROXY, kube::NoProxy().c_str());
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT, kRequestSeconds);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_NOBODY, CurlLong{request.method == "HEAD"});
  if (!request.body.empty()) {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
  }
  // libcurl silently sends a request again if a reused connection dies, and a
  // second POST would make a second thing.
  curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT,
                   CurlLong{request.method == "POST"});
  curl_blob trust{const_cast<char*>(site.ca_bundle.data()),
                  site.ca_bundle.size(), CURL_BLOB_COPY};
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  if (site.ca_bundle.empty()) {
    curl_easy_setopt(easy, CURLOPT_CAINFO, kube::SystemAuthorities().c_str());
  } else {
    curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &trust);
  }
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &exchange.response.body);
  curl_easy_setopt(easy, CURLOPT_NOPROGRESS, CurlLong{0});
  curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, OnProgress);
  curl_easy_setopt(easy, CURLOPT_XFERINFODATA, &stop);
  exchange.result = curl_easy_perform(easy);

  CurlLong code = 0;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &code);
  curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after);
  exchange.response.code = static_cast<int>(code);
  exchange.retry_after = absl::Seconds(retry_after);
  for (curl_header* each = nullptr;
       (each = curl_easy_nextheader(easy, CURLH_HEADER, -1, each)) !=
       nullptr;) {
    std::string& value =
        exchange.response.headers[absl::AsciiStrToLower(each->name)];
    absl::StrAppend(&value, value.empty() ? "" : ", ", each->value);
  }
  return exchange;
}

std::string LaneOf(const Site& site) { return site.name + "\n" + site.lane; }

}  // namespace

std::string Response::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Basic(std::string_view user, std::string_view password) {
  return "Basic " + absl::Base64Escape(absl::StrCat(user, ":", password));
}

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
         absl::IsCancelled(status);
}

absl::StatusOr<Response> Client::Send(const Site& site, Request request,
                                      const std::stop_token& stop) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    ABSL_ASSIGN_OR_RETURN(Response response, SendOnce(site, request, stop));
    const std::string location = response.Header("location");
    if (!request.follows_redirects || response.code / 100 != 3 ||
        location.empty())
      return response;
    std::string next = Follow(request.url, location);
    if (OriginOf(next) != OriginOf(request.url)) request.credentials.clear();
    request.url = std::move(next);
  }
  return absl::FailedPreconditionError(site.name +
                                       " redirects more than 5 times");
}

absl::StatusOr<Response> Client::SendOnce(const Site& site,
                                          const Request& request,
                                          const std::stop_token& stop) {
  ABSL_ASSIGN_OR_RETURN(const std::string origin, OriginOf(request.url));
  if (!IsOn(request.url, site.origins))
    return absl::FailedPreconditionError(
        absl::StrCat("the ", site.name, " does not allow ", origin));
  {
    const absl::MutexLock lock(mutex_);
    const auto pause = pauses_.find(LaneOf(site));
    if (pause != pauses_.end() && os::Monotonic() < pause->second.until)
      return pause->second.cause;
  }
  ABSL_ASSIGN_OR_RETURN(
      const absl::Duration wait,
      rates_.Reserve(site.name, 1, site.requests_per_second, os::Monotonic()));
  if (stop.stop_requested() ||
      (wait > absl::ZeroDuration() && !os::Sleep(stop, wait)))
    return absl::CancelledError("the request was cancelled");

  ABSL_ASSIGN_OR_RETURN(Exchange exchange, Perform(site, request, stop));
  if (exchange.result == CURLE_ABORTED_BY_CALLBACK)
    return absl::CancelledError("the request was cancelled");
  if (exchange.result == CURLE_WRITE_ERROR)
    return absl::OutOfRangeError(origin + " answered with more than 4 MiB");
  if (exchange.result != CURLE_OK) {
    return BeginPause(site,
                      absl::UnavailableError(absl::StrCat(
                          origin, ": ", curl_easy_strerror(exchange.result))),
                      absl::ZeroDuration());
  }
  const int code = exchange.response.code;
  const std::string answered = absl::StrCat(origin, " answered ", code);
  if (code == 429)
    return BeginPause(site, absl::ResourceExhaustedError(answered),
                      exchange.retry_after);
  if (code >= 502 && code <= 504)
    return BeginPause(site, absl::UnavailableError(answered),
                      exchange.retry_after);
  // It may be this request alone that the server cannot handle.
  if (code >= 500) return absl::UnavailableError(answered);
  // A challenge or a redirect says nothing about the request that follows it.
  if (code != 401 && code / 100 != 3) {
    const absl::MutexLock lock(mutex_);
    const auto pause = pauses_.find(LaneOf(site));
    // Another request may have begun one meanwhile.
    if (pause != pauses_.end() && pause->second.until <= os::Monotonic())
      pauses_.erase(pause);
  }
  return std::move(exchange.response);
}

absl::Status Client::BeginPause(const Site& site, absl::Status cause,
                                absl::Duration at_least) {
  const absl::Time now = os::Monotonic();
  const absl::MutexLock lock(mutex_);
  absl::erase_if(pauses_, [&](const auto& entry) {
    return entry.second.until + absl::Hours(1) < now;
  });
  Pause& pause = pauses_[LaneOf(site)];
  // Requests that were in flight together count once.
  if (pause.until <= now) ++pause.failures;
  pause.until =
      std::max({pause.until, now + std::min(at_least, absl::Hours(6)),
                now + os::Backoff(pause.failures, absl::Milliseconds(500),
                                  absl::Minutes(2))});
  return pause.cause = std::move(cause);
}

absl::Duration Client::PauseOf(const Site& site) const {
  const absl::MutexLock lock(mutex_);
  const auto pause = pauses_.find(LaneOf(site));
  return pause == pauses_.end()
             ? absl::ZeroDuration()
             : std::max(pause->second.until - os::Monotonic(),
                        absl::ZeroDuration());
}

}  // namespace trimtab::web
