#include "integration_tests/rig/handshakes.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <random>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"

namespace trimtab::rig {
namespace {

namespace certs = serving::certs;

using Ssl = std::unique_ptr<SSL, decltype(&SSL_free)>;

Ssl MakeEnd(const serving::Identity::Material& material) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(
      SSL_CTX_new(TLS_method()), SSL_CTX_free);
  const auto chain =
      pki::Certificate::ParseAll(material.pair.certificate_pem).value();
  SSL_CTX_use_certificate(context.get(), chain.front().get());
  for (const pki::Certificate& link : std::span(chain).subspan(1))
    SSL_CTX_add1_chain_cert(context.get(), link.get());
  SSL_CTX_use_PrivateKey(context.get(),
                         pki::Key::Parse(material.pair.key_pem).value().get());
  const auto roots = pki::Certificate::ParseAll(material.trust).value();
  for (const pki::Certificate& root : roots)
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), root.get());
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context.get()),
                       X509_V_FLAG_X509_STRICT);
  SSL_CTX_set_verify(context.get(),
                     SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                     nullptr);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return {SSL_new(context.get()), SSL_free};
}

}  // namespace

absl::Status Handshake(const serving::Identity::Material& client,
                       const serving::Identity::Material& server) {
  const Ssl ends[] = {MakeEnd(client), MakeEnd(server)};
  BIO* pipes[2] = {};
  BIO_new_bio_pair(&pipes[0], 0, &pipes[1], 0);
  for (const int i : {0, 1}) SSL_set_bio(ends[i].get(), pipes[i], pipes[i]);
  SSL_set_connect_state(ends[0].get());
  SSL_set_accept_state(ends[1].get());
  for (int round = 0; round < 4; ++round) {
    if (SSL_do_handshake(ends[0].get()) + SSL_do_handshake(ends[1].get()) == 2)
      return absl::OkStatus();
  }
  ERR_clear_error();
  return absl::UnauthenticatedError(absl::StrCat(
      "the client says ",
      X509_verify_cert_error_string(SSL_get_verify_result(ends[0].get())),
      ", the server ",
      X509_verify_cert_error_string(SSL_get_verify_result(ends[1].get()))));
}

std::unique_ptr<serving::Registrar> RegistrarFor(
    const kube::ServiceAccount& account) {
  return serving::RemoteRegistrar(
      {.address = AddressOf("certificates"),
       .peer_id = sandbox::IdOf("certificates"),
       .ns = sandbox::kSuiteNamespace,
       .token = [token = TheSuite().plane().Token(
                     account, "trimtab")] { return token; }},
      TheSuite().plane().client());
}

Follower::Follower(const kube::ServiceAccount& account,
                   const std::string& authority, absl::Duration delay)
    : service_(RegistrarFor(account)), delay_(delay) {
  enrolment_.emplace(
      static_cast<Registrar&>(*this), *identity_,
      serving::Enrolment::Options{authority, [this] { ++cuts_; }});
  CHECK_OK(os::Eventually(kPatience, [&] { return enrolment_->ready(); }));
}

Follower::~Follower() { enrolment_.reset(); }

void Follower::SetFrozen(bool frozen) { frozen_ = frozen; }

absl::StatusOr<certs::IssueResponse> Follower::Issue(
    const certs::IssueRequest& request, const std::stop_token& stop) {
  auto reply = service_->Issue(request, stop);
  os::Sleep(stop, delay_);
  return reply;
}

absl::StatusOr<certs::AcknowledgeResponse> Follower::Acknowledge(
    const certs::AcknowledgeRequest& request, const std::stop_token& stop) {
  auto reply = service_->Acknowledge(request, stop);
  if (!reply.ok()) return reply;
  if (frozen_) {
    *reply->mutable_bundle() = shown_;
    reply->set_repeat_after_seconds(0.2);
  }
  if (reply->bundle().epoch() != shown_.epoch()) os::Sleep(stop, delay_);
  shown_ = reply->bundle();
  return reply;
}

absl::Status Follower::WatchBundle(const std::string& authority,
                                   const std::stop_token& stop,
                                   absl::FunctionRef<void()> on_news) {
  return service_->WatchBundle(authority, stop, on_news);
}

Handshakes::Handshakes(std::vector<std::shared_ptr<serving::Identity>> peers)
    : peers_(std::move(peers)), thread_([this](const std::stop_token& stop) {
        std::mt19937 random(Seed());  // NOLINT(bugprone-random-generator-seed)
        // The pause leaves the two cores to what is tested.
        while (os::Sleep(stop, absl::Milliseconds(4))) {
          const serving::Identity& one = *peers_[random() % peers_.size()];
          const auto client = one.material();
          const auto server = peers_[random() % peers_.size()]->material();
          // Both must have been in use at one moment.
          if (one.material() != client) continue;
          const absl::Status status = Handshake(*client, *server);
          ++count_;
          const absl::MutexLock lock(mutex_);
          failed_ += status.ok() ? 0 : 1;
          first_.Update(status);
        }
      }) {}

std::string Handshakes::failures() const {
  const absl::MutexLock lock(mutex_);
  return failed_ == 0 ? ""
                      : absl::StrCat(failed_, " failed: ", first_.message());
}

}  // namespace trimtab::rig
