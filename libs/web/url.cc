#include "libs/web/url.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace trimtab::web {
namespace {

class Url {
 public:
  // Relative to what it holds already.
  bool Set(const std::string& text) {
    return text.find('\0') == std::string::npos &&
           curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), 0) ==
               CURLUE_OK;
  }

  std::string Get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(url_.get(), part, &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text == nullptr ? "" : text;
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(),
                                                           curl_url_cleanup};
};

}  // namespace

absl::StatusOr<std::string> OriginOf(const std::string& url) {
  Url parsed;
  const std::string scheme =
      parsed.Set(url) ? parsed.Get(CURLUPART_SCHEME) : "";
  if ((scheme != "http" && scheme != "https") ||
      !parsed.Get(CURLUPART_USER).empty() ||
      !parsed.Get(CURLUPART_PASSWORD).empty()) {
    return absl::InvalidArgumentError(
        "an address starts with https:// or http://, and has no user in it");
  }
  return absl::StrCat(scheme, "://",
                      absl::AsciiStrToLower(parsed.Get(CURLUPART_HOST)), ":",
                      parsed.Get(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

bool IsOn(const std::string& url, std::span<const std::string> origins) {
  const absl::StatusOr<std::string> origin = OriginOf(url);
  return origin.ok() && std::ranges::any_of(origins, [&](std::string pattern) {
           const bool below =
               absl::StrReplaceAll({{"://*.", "://"}}, &pattern) > 0;
           const absl::StatusOr<std::string> allowed = OriginOf(pattern);
           if (!allowed.ok()) return false;
           if (!below) return *allowed == *origin;
           const size_t host = allowed->find("://") + 3;
           return origin->starts_with(allowed->substr(0, host)) &&
                  origin->ends_with("." + allowed->substr(host));
         });
}

std::string Follow(const std::string& base, const std::string& link) {
  Url url;
  return url.Set(base) && url.Set(link) ? url.Get(CURLUPART_URL) : "";
}

}  // namespace trimtab::web
