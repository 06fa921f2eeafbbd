#include "libs/kube/credentials.h"

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/json/json.h"
#include "libs/os/file.h"
#include "libs/os/wait.h"

namespace trimtab::kube {
namespace {

absl::StatusOr<std::string> Read(const Material& material) {
  if (material.file.empty()) return material.content;
  return os::ReadFile(material.file);
}

// Returns how long the credential may be used.
absl::StatusOr<absl::Duration> RunPlugin(const ExecPlugin& plugin,
                                         Credential& credential) {
  const std::string& program = plugin.command.arguments[0];
  const auto output = os::Output(plugin.command);
  if (absl::IsNotFound(output.status())) {
    return absl::NotFoundError(absl::StrCat(
        "the exec plugin ", program, " was not found. ", plugin.install_hint));
  }
  ABSL_RETURN_IF_ERROR(output.status());
  const json::Value reply = json::Parse(*output).value_or(nullptr);
  const json::Value& status = json::At(reply, {"status"});
  credential.token = json::StringAt(status, {"token"});
  credential.certificate_pem =
      json::StringAt(status, {"clientCertificateData"});
  credential.key_pem = json::StringAt(status, {"clientKeyData"});
  if (credential.token.empty() && credential.certificate_pem.empty()) {
    return absl::InvalidArgumentError(
        program +
        " did not print an ExecCredential with a token or a "
        "certificate");
  }
  absl::Time expiry;
  if (!absl::ParseTime(absl::RFC3339_full,
                       json::StringAt(status, {"expirationTimestamp"}), &expiry,
                       nullptr)) {
    return absl::InfiniteDuration();
  }
  return (expiry - absl::Now()) * 0.9;
}

}  // namespace

absl::Status Credentials::Load() {
  auto fresh = std::make_shared<Credential>();
  ABSL_ASSIGN_OR_RETURN(fresh->token, Read(config_.token));
  ABSL_ASSIGN_OR_RETURN(fresh->certificate_pem,
                        Read(config_.client_certificate));
  ABSL_ASSIGN_OR_RETURN(fresh->key_pem, Read(config_.client_key));
  absl::Duration life = absl::Seconds(10);
  if (config_.exec && *fresh == Credential()) {
    ABSL_ASSIGN_OR_RETURN(life, RunPlugin(*config_.exec, *fresh));
  }
  absl::StripAsciiWhitespace(&fresh->token);
  current_ = std::move(fresh);
  reload_at_ = os::Monotonic() + life;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Credential>> Credentials::Get() {
  const absl::MutexLock lock(mutex_);
  if (os::Monotonic() >= reload_at_) {
    // What we have may well outlast a file that is being swapped.
    if (const absl::Status status = Load(); !status.ok()) {
      if (current_ == nullptr) {
        return absl::UnavailableError(
            absl::StrCat("cannot get credentials: ", status.message()));
      }
      reload_at_ = os::Monotonic() + absl::Seconds(1);
    }
  }
  return current_;
}

bool Credentials::Replace(const Credential& used) {
  const absl::MutexLock lock(mutex_);
  if (current_ != nullptr && *current_ != used) return true;
  if (Load().ok()) return *current_ != used;
  // Let the next Get report why there is none.
  current_ = nullptr;
  reload_at_ = absl::InfinitePast();
  return true;
}

}  // namespace trimtab::kube
