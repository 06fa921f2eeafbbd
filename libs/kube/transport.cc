#include "libs/kube/transport.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "libs/os/file.h"

namespace trimtab::kube {
namespace {

constexpr size_t kMaxUnreadBytes = size_t{4} << 20;
constexpr size_t kMaxResponseBytes = size_t{1} << 30;

using CurlLong = long;  // NOLINT(google-runtime-int): libcurl's own type.

std::string Adopt(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text == nullptr ? "" : text;
}

std::string Part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
  return Adopt(text);
}

void SetPem(CURL* easy, CURLoption option, const std::string& pem) {
  if (pem.empty()) return;
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  curl_easy_setopt(easy, option, &blob);
}

}  // namespace

struct Exchange::State {
  ~State() {
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    curl_slist_free_all(connect_to);
  }

  // Returns false for a value that would add a header of its own.
  bool AddHeader(std::string_view name, std::string_view value) {
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != value.npos) {
      return false;
    }
    headers =
        curl_slist_append(headers, absl::StrCat(name, ": ", value).c_str());
    return true;
  }

  static size_t OnHeader(char*, size_t, size_t size, void* self) {
    State& state = *static_cast<State*>(self);
    if (size > 2) return size;  // Only the empty line ends the headers.
    CurlLong code = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(state.easy, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_getinfo(state.easy, CURLINFO_RETRY_AFTER, &retry_after);
    const absl::MutexLock lock(state.mutex);
    state.response.code = static_cast<int>(code);
    state.response.retry_after = absl::Seconds(retry_after);
    return size;
  }

  static size_t OnBody(char* data, size_t, size_t size, void* self) {
    State& state = *static_cast<State*>(self);
    const absl::MutexLock lock(state.mutex);
    std::string& body = state.response.body;
    if (state.streamed && state.succeeded() && body.size() > kMaxUnreadBytes) {
      state.paused = true;
      return CURL_WRITEFUNC_PAUSE;
    }
    if (body.size() > kMaxResponseBytes) return CURL_WRITEFUNC_ERROR;
    body.append(data, size);
    return size;
  }

  void End(absl::Status status) {
    const absl::MutexLock lock(mutex);
    if (!result) result = std::move(status);
  }

  bool ended() const ABSL_SHARED_LOCKS_REQUIRED(mutex) {
    return result.has_value();
  }
  bool succeeded() const ABSL_SHARED_LOCKS_REQUIRED(mutex) {
    return response.code / 100 == 2;
  }
  bool begun() const ABSL_SHARED_LOCKS_REQUIRED(mutex) {
    return ended() || succeeded();
  }
  bool readable() const ABSL_SHARED_LOCKS_REQUIRED(mutex) {
    return ended() || (succeeded() && !response.body.empty());
  }

  CURL* easy = curl_easy_init();
  curl_slist* headers = nullptr;
  curl_slist* connect_to = nullptr;
  std::shared_ptr<const Credential> credential;
  bool streamed = false;
  char error[CURL_ERROR_SIZE] = "";

  absl::Mutex mutex;
  Response response ABSL_GUARDED_BY(mutex);
  bool paused ABSL_GUARDED_BY(mutex) = false;
  std::optional<absl::Status> result ABSL_GUARDED_BY(mutex);
};

// libcurl's own default lies in the environment that it was built for.
const std::string& SystemAuthorities() {
  static const std::string file = []() -> std::string {
    if (std::string chosen = os::Environment("SSL_CERT_FILE"); !chosen.empty())
      return chosen;
    constexpr char kRedHat[] = "/etc/pki/tls/certs/ca-bundle.crt";
    return access(kRedHat, R_OK) == 0 ? kRedHat
                                      : "/etc/ssl/certs/ca-certificates.crt";
  }();
  return file;
}

std::string NoProxy() {
  std::string hosts = os::Environment("NO_PROXY");
  if (hosts.empty()) hosts = os::Environment("no_proxy");
  // As in kubectl, the environment's proxy never applies to this machine.
  return hosts == "*" ? hosts : hosts + ",localhost,127.0.0.0/8,::1";
}

std::string Escape(std::string_view text) {
  if (text.empty()) return "";
  return Adopt(
      curl_easy_escape(nullptr, &text[0], static_cast<int>(text.size())));
}

Exchange::~Exchange() { Cancel(); }

absl::StatusOr<Response> Exchange::Wait() {
  State& state = *state_;
  const absl::MutexLock lock(state.mutex,
                             absl::Condition(&state, &State::ended));
  if (!state.result->ok()) return *state.result;
  return std::move(state.response);
}

bool Exchange::AwaitSuccess() {
  State& state = *state_;
  const absl::MutexLock lock(state.mutex,
                             absl::Condition(&state, &State::begun));
  return state.succeeded();
}

bool Exchange::Read(std::string& body) {
  State& state = *state_;
  const absl::MutexLock lock(state.mutex,
                             absl::Condition(&state, &State::readable));
  if (!state.succeeded() || state.response.body.empty()) return false;
  body += std::exchange(state.response.body, {});
  if (std::exchange(state.paused, false)) {
    transport_.Post(Transport::Action::kResume, state_);
  }
  return true;
}

void Exchange::Cancel() {
  State& state = *state_;
  const absl::MutexLock lock(state.mutex);
  if (state.ended()) return;
  state.result = absl::CancelledError("the request was cancelled");
  transport_.Post(Transport::Action::kCancel, state_);
}

Transport::Transport(Config config)
    : config_(std::move(config)), base_url_(config_.server) {
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CHECK_EQ(initialized, CURLE_OK);
  if (!config_.tls_server_name.empty()) {
    // libcurl verifies the URL's host, so name that one and dial the real one.
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(
        curl_url(), curl_url_cleanup);
    curl_url_set(url.get(), CURLUPART_URL, base_url_.c_str(), 0);
    connect_to_ = absl::StrCat("::", Part(url.get(), CURLUPART_HOST), ":");
    curl_url_set(url.get(), CURLUPART_HOST, config_.tls_server_name.c_str(), 0);
    base_url_ = Part(url.get(), CURLUPART_URL);
    if (base_url_.ends_with('/')) base_url_.pop_back();
  }
  if (config_.proxy_url.empty()) no_proxy_ = NoProxy();
  multi_ = curl_multi_init();
  thread_ = std::jthread([this](const std::stop_token& stop) { Loop(stop); });
}

Transport::~Transport() {
  thread_.request_stop();
  curl_multi_wakeup(multi_);
  thread_.join();
  curl_multi_cleanup(multi_);
}

void Transport::Configure(Exchange::State& state) const {
  CURL* easy = state.easy;
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "https,http");
  // For "curl", the API server would indent its JSON.
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "trimtab");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, state.error);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, Exchange::State::OnHeader);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &state);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, Exchange::State::OnBody);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &state);
  curl_easy_setopt(easy, CURLOPT_NOPROXY, no_proxy_.c_str());
  if (!config_.proxy_url.empty()) {
    curl_easy_setopt(easy, CURLOPT_PROXY, config_.proxy_url.c_str());
  }
  if (!connect_to_.empty()) {
    state.connect_to = curl_slist_append(nullptr, connect_to_.c_str());
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, state.connect_to);
  }
  if (config_.insecure_skip_verify) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  curl_easy_setopt(
      easy, CURLOPT_CAINFO,
      config_.ca_pem.empty() ? SystemAuthorities().c_str() : nullptr);
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  SetPem(easy, CURLOPT_CAINFO_BLOB, config_.ca_pem);
  SetPem(easy, CURLOPT_SSLCERT_BLOB, state.credential->certificate_pem);
  SetPem(easy, CURLOPT_SSLKEY_BLOB, state.credential->key_pem);
}

std::unique_ptr<Exchange> Transport::Start(
    const Request& request, std::shared_ptr<const Credential> credential,
    absl::Duration timeout, bool streamed) {
  auto state = std::make_shared<Exchange::State>();
  state->credential = std::move(credential);
  state->streamed = streamed;
  Configure(*state);
  if (request.spare != nullptr) {
    const absl::MutexLock lock(state->mutex);
    state->response.body.swap(*request.spare);
    state->response.body.clear();
  }

  CURL* easy = state->easy;
  curl_easy_setopt(easy, CURLOPT_URL, (base_url_ + request.path).c_str());
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                   std::max<CurlLong>(1, absl::ToInt64Milliseconds(timeout)));
  bool clean = state->AddHeader("Accept", request.accept);
  if (request.method != "GET") {
    clean &= state->AddHeader("Content-Type", request.content_type);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request.body.c_str());
  }
  if (const std::string& token = state->credential->token; !token.empty()) {
    clean &= state->AddHeader("Authorization", "Bearer " + token);
  }
  if (!request.impersonate.empty()) {
    clean &= state->AddHeader("Impersonate-User", request.impersonate);
  } else if (!config_.impersonate_user.empty()) {
    clean &= state->AddHeader("Impersonate-User", config_.impersonate_user);
    for (const std::string& group : config_.impersonate_groups) {
      clean &= state->AddHeader("Impersonate-Group", group);
    }
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, state->headers);

  if (clean) {
    Post(Action::kStart, state);
  } else {
    state->End(absl::InvalidArgumentError(
        "a token, user or group name holds a line break"));
  }
  return std::unique_ptr<Exchange>(new Exchange(*this, std::move(state)));
}

void Transport::Post(Action action, std::shared_ptr<Exchange::State> state) {
  const absl::MutexLock lock(mutex_);
  orders_.push_back({action, std::move(state)});
  if (orders_.size() == 1) curl_multi_wakeup(multi_);
}

void Transport::Loop(const std::stop_token& stop) {
  absl::flat_hash_map<CURL*, std::shared_ptr<Exchange::State>> active;
  while (!stop.stop_requested()) {
    std::vector<Order> orders;
    {
      const absl::MutexLock lock(mutex_);
      orders.swap(orders_);
    }
    for (Order& order : orders) {
      CURL* easy = order.state->easy;
      if (order.action == Action::kStart) {
        curl_multi_add_handle(multi_, easy);
        active[easy] = order.state;
      } else if (order.action == Action::kResume) {
        if (active.contains(easy)) curl_easy_pause(easy, CURLPAUSE_CONT);
      } else if (active.erase(easy) != 0) {
        curl_multi_remove_handle(multi_, easy);
      }
    }

    int count = 0;
    curl_multi_perform(multi_, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      const CURLcode code = message->data.result;
      const auto state = active.extract(message->easy_handle).mapped();
      curl_multi_remove_handle(multi_, state->easy);
      if (code == CURLE_OK) {
        state->End(absl::OkStatus());
        continue;
      }
      // The connection may be silently dead, and would be picked again.
      if (code == CURLE_OPERATION_TIMEDOUT) {
        curl_multi_setopt(multi_, CURLMOPT_NETWORK_CHANGED,
                          CURLMNWC_CLEAR_CONNS);
      }
      state->End(absl::UnavailableError(absl::StrCat(
          "cannot reach the API server at ", config_.server, ": ",
          *state->error != 0 ? state->error : curl_easy_strerror(code))));
    }
    curl_multi_poll(multi_, nullptr, 0, 60'000, nullptr);
  }
  for (const auto& [easy, state] : active) {
    curl_multi_remove_handle(multi_, easy);
  }
}

}  // namespace trimtab::kube
