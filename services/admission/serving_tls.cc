#include "services/admission/serving_tls.h"

#include <openssl/ssl.h>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_split.h"
#include "libs/os/file.h"
#include "libs/pki/sni.h"

namespace trimtab::admission {
namespace {

using Stack = std::unique_ptr<STACK_OF(X509), void (*)(STACK_OF(X509)*)>;

// It borrows the certificates.
Stack StackOf(std::span<const pki::Certificate> certificates) {
  Stack stack(sk_X509_new_null(),
              [](STACK_OF(X509) * it) { sk_X509_free(it); });
  for (const pki::Certificate& each : certificates)
    sk_X509_push(stack.get(), each.get());
  return stack;
}

}  // namespace

struct ServingTls::Presented {
  pki::KeyPair pair;
  pki::Key key;
  std::vector<pki::Certificate> chain;
};

absl::StatusOr<std::unique_ptr<ServingTls>> ServingTls::Load(
    std::shared_ptr<serving::Identity> identity, Options options) {
  if (options.client_ca.empty() && !options.client_name.empty())
    return absl::InvalidArgumentError("--client-name needs --client-ca");
  std::unique_ptr<ServingTls> tls(
      new ServingTls(std::move(identity), std::move(options)));
  ABSL_RETURN_IF_ERROR(tls->Reload());
  return tls;
}

absl::Status ServingTls::Set(const std::string& name,
                             const pki::KeyPair& pair) {
  const absl::MutexLock lock(mutex_);
  if (const auto found = presented_.find(name);
      found != presented_.end() &&
      found->second->pair.certificate_pem == pair.certificate_pem &&
      found->second->pair.key_pem == pair.key_pem) {
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const pki::Holder holder, pki::Holder::Parse(pair));
  ABSL_ASSIGN_OR_RETURN(auto chain,
                        pki::Certificate::ParseAll(pair.certificate_pem));
  presented_[name] =
      std::make_shared<Presented>(pair, holder.key, std::move(chain));
  return absl::OkStatus();
}

absl::Status ServingTls::Reload() {
  std::map<std::string, std::string> folders;
  for (const std::string& entry : options_.named) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    const std::string name = pki::NormalHostName(parts.first);
    if (name.empty() || parts.second.empty())
      return absl::InvalidArgumentError("--named-certificate is NAME=FOLDER");
    folders[name] = parts.second;
  }
  const auto load = [this](const std::string& name,
                           const std::string& folder) -> absl::Status {
    pki::KeyPair pair;
    ABSL_ASSIGN_OR_RETURN(pair.certificate_pem,
                          os::ReadFile(folder + "/tls.crt"));
    ABSL_ASSIGN_OR_RETURN(pair.key_pem, os::ReadFile(folder + "/tls.key"));
    ABSL_RETURN_IF_ERROR(Set(name, pair)).SetPrepend() << folder << ": ";
    return absl::OkStatus();
  };
  absl::Status first;
  for (const auto& [name, folder] : folders) first.Update(load(name, folder));
  if (options_.client_ca.empty()) return first;
  ABSL_ASSIGN_OR_RETURN(const std::string pem,
                        os::ReadFile(options_.client_ca));
  ABSL_ASSIGN_OR_RETURN(auto roots, pki::Certificate::ParseAll(pem),
                        _.SetPrepend() << options_.client_ca << ": ");
  const absl::MutexLock lock(mutex_);
  client_roots_ = std::move(roots);
  return first;
}

bool ServingTls::Present(SSL* connection) {
  // At each handshake, so that what has been acknowledged is in use.
  if (!Set("", identity_->material()->pair).ok()) return false;
  const char* requested =
      SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  std::vector<std::string> names =
      pki::SniCandidates(requested == nullptr ? "" : requested);
  names.emplace_back();
  const absl::ReaderMutexLock lock(mutex_);
  for (const std::string& name : names) {
    const auto found = presented_.find(name);
    if (found == presented_.end()) continue;
    const Presented& chosen = *found->second;
    return SSL_use_cert_and_key(
               connection, chosen.chain.front().get(), chosen.key.get(),
               StackOf(std::span(chosen.chain).subspan(1)).get(), 1) == 1;
  }
  return false;
}

bool ServingTls::Admits(X509_STORE_CTX* chain) {
  const absl::ReaderMutexLock lock(mutex_);
  const Stack roots = StackOf(client_roots_);
  X509_STORE_CTX_set0_trusted_stack(chain, roots.get());
  if (X509_verify_cert(chain) != 1) return false;
  if (options_.client_name.empty()) return true;
  char name[256] = "";
  const int size = X509_NAME_get_text_by_NID(
      X509_get_subject_name(X509_STORE_CTX_get0_cert(chain)), NID_commonName,
      name, sizeof name);
  if (size > 0 && std::string_view(name, size) == options_.client_name)
    return true;
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  return false;
}

void ServingTls::Configure(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // A resumed session would outlive the certificates that it was made with.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_cert_cb(
      context,
      [](SSL* connection, void* self) -> int {
        return static_cast<ServingTls*>(self)->Present(connection);
      },
      this);
  if (options_.client_ca.empty()) return;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                     nullptr);
  SSL_CTX_set_cert_verify_callback(
      context,
      [](X509_STORE_CTX* chain, void* self) -> int {
        return static_cast<ServingTls*>(self)->Admits(chain);
      },
      this);
}

}  // namespace trimtab::admission
