#include "services/certificates/keyring.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {
namespace {

engine::View::Options Following(
    cluster::api::Kind kind, const std::string& ns,
    std::function<void(std::string_view name)> on_change) {
  engine::View::Options options{
      .on_change =
          [on_change =
               std::move(on_change)](const engine::View::Change& change) {
            on_change((change.after ? change.after : change.before)->name());
          },
      .on_health = [] {}};
  *options.request.mutable_query()->mutable_kind() = std::move(kind);
  options.request.mutable_query()->set_namespace_(ns);
  return options;
}

absl::StatusOr<Signing> ReadSigning(std::string_view backend,
                                    const store::ObjectPtr& secret,
                                    Phase& phase) {
  if (secret == nullptr) return absl::NotFoundError("it does not exist");
  ABSL_ASSIGN_OR_RETURN(const json::Value object, json::Parse(secret->Text()));
  if (backend == "secret")
    return Signing::FromOwnSecret(ReadData(object), absl::Now());
  ABSL_ASSIGN_OR_RETURN(const CaState state, CaState::Decode(ReadData(object)));
  phase = state.phase;
  return state.signing();
}

}  // namespace

Keyring::Keyring(cluster::Cluster& direct, const Settings& settings)
    : direct_(direct),
      settings_(settings),
      objects_(direct, Following(cluster::MakeKind(engine::kApiVersion,
                                                   "CertificateAuthority"),
                                 "",
                                 [this](std::string_view name) {
                                   Reconsider(std::string(name));
                                 })),
      secrets_(direct,
               Following(cluster::MakeKind("v1", "Secret"), settings.ns,
                         [this](std::string_view name) { OnSecret(name); })) {
  secrets_.Start();
  objects_.Start();
}

Keyring::~Keyring() {
  objects_.Stop();
  secrets_.Stop();
}

absl::Status Keyring::synced() const {
  if (synced_) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(objects_.health());
  ABSL_RETURN_IF_ERROR(secrets_.health());
  synced_ = true;
  return absl::OkStatus();
}

AuthorityPtr Keyring::Build(const std::string& name) const {
  const store::ObjectPtr stored = objects_.Find(store::KeyOf("", name));
  if (stored == nullptr) return nullptr;
  const json::Value object = json::Parse(stored->Text()).value_or(nullptr);
  auto made = std::make_shared<Authority>(
      Authority{.name = name,
                .secret_name = SecretNameOf(object),
                .spec = AuthoritySpec::Read(object, settings_),
                .renew = ReadTokens(object, settings_.renew_annotations)});
  const std::string_view backend = json::StringAt(object, {"spec", "backend"});
  if (backend == "certManager") {
    made->signing = Refusal(
        "AuthorityNotReady",
        "cert-manager holds the key of the CertificateAuthority " + name);
  } else {
    made->signing = ReadSigning(
        backend, secrets_.Find(store::KeyOf(settings_.ns, made->secret_name)),
        made->phase);
    if (!made->signing.ok()) {
      made->signing =
          Refusal("AuthorityNotReady",
                  absl::StrCat("the CertificateAuthority ", name,
                               " cannot use the Secret ", settings_.ns, "/",
                               made->secret_name, ": ",
                               made->signing.status().message()));
    }
  }
  const absl::StatusOr<Signing>& signing = made->signing;
  made->version = absl::StrCat(
      stored->uid(), " ", json::IntAt(object, {"metadata", "generation"}),
      json::Serialize(ToJson(made->renew)),
      signing.ok() ? absl::StrCat(signing->epoch, signing->digest,
                                  signing->signer_id, signing->chain)
                   : signing.status().message());
  return made;
}

void Keyring::Reconsider(const std::string& name) {
  const absl::MutexLock in_order(listeners_mutex_);
  const AuthorityPtr before = Cached(name);
  const AuthorityPtr after = Build(name);
  {
    const absl::MutexLock lock(mutex_);
    if (after) {
      authorities_[name] = after;
    } else {
      authorities_.erase(name);
    }
  }
  if (before && after ? before->version == after->version : before == after)
    return;
  for (const Listener& listener : listeners_) listener(name);
}

void Keyring::OnSecret(std::string_view name) {
  // From the view: an authority that is being built just now is not in All yet.
  for (const store::ObjectPtr& object : objects_.InNamespace("")) {
    if (SecretNameOf(json::Parse(object->Text()).value_or(nullptr)) == name)
      Reconsider(std::string(object->name()));
  }
}

AuthorityPtr Keyring::Cached(const std::string& name) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = authorities_.find(name);
  return found == authorities_.end() ? nullptr : found->second;
}

std::vector<AuthorityPtr> Keyring::All() const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<AuthorityPtr> all;
  all.reserve(authorities_.size());
  for (const auto& [name, authority] : authorities_) all.push_back(authority);
  return all;
}

absl::StatusOr<AuthorityPtr> Keyring::Find(const std::string& name,
                                           uint64_t epoch,
                                           const std::stop_token& stop) {
  if (const absl::Status status = synced(); !status.ok())
    return absl::UnavailableError(status.message());
  AuthorityPtr authority = Cached(name);
  if (authority == nullptr)
    return Refusal("AuthorityNotFound",
                   "there is no CertificateAuthority " + name);
  if (epoch <= (authority->signing.ok() ? authority->signing->epoch : 0))
    return authority;

  cluster::api::GetRequest request;
  *request.mutable_kind() = cluster::MakeKind("v1", "Secret");
  request.set_namespace_(settings_.ns);
  request.set_name(authority->secret_name);
  const auto secret = direct_.Get(request, stop);
  if (absl::IsNotFound(secret.status())) return authority;
  if (!secret.ok()) return absl::UnavailableError(secret.status().message());
  ABSL_ASSIGN_OR_RETURN(const auto header,
                        store::Header::Scan(secret->object()));
  secrets_.Wrote(header);
  Reconsider(name);
  return Find(name, 0, stop);
}

Keyring::Subscription Keyring::Listen(Listener listener) {
  const absl::MutexLock lock(listeners_mutex_);
  return {this, [this, place = listeners_.insert(listeners_.end(),
                                                 std::move(listener))](void*) {
            const absl::MutexLock lock(listeners_mutex_);
            listeners_.erase(place);
          }};
}

}  // namespace trimtab::certificates
