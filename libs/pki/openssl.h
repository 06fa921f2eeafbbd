// What the files of this package share. OpenSSL's types stay inside it.
#pragma once

#include <openssl/bio.h>
#include <openssl/err.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace trimtab::pki {

template <auto kFree>
struct Free {
  void operator()(auto* pointer) const { kFree(pointer); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Free<kFree>>;
using Bio = Owned<BIO, BIO_free>;

// `what` went wrong, for the reason that OpenSSL gave first.
inline absl::Status Failure(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return absl::InvalidArgumentError(
      reason == nullptr ? std::string(what) : absl::StrCat(what, ": ", reason));
}

inline Bio Reading(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.empty() ? "" : &text[0],
                             static_cast<int>(text.size())));
}

inline Bio Writing() { return Bio(BIO_new(BIO_s_mem())); }

inline std::string Drain(const Bio& bio) {
  std::string text(BIO_ctrl_pending(bio.get()), '\0');
  BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

// For PEM readers, which would otherwise ask the terminal.
inline int NoPassword(char*, int, int, void*) { return -1; }

}  // namespace trimtab::pki
