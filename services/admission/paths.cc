#include "services/admission/paths.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "libs/engine/status.h"
#include "libs/engine/writer.h"
#include "libs/json/fields.h"
#include "libs/os/process.h"
#include "libs/os/wait.h"
#include "libs/pki/digest.h"

namespace trimtab::admission {
namespace {

constexpr char kSecret[] = "trimtab-admission-key";
constexpr char kMadeAnnotation[] = "trimtab.io/made";
constexpr size_t kMinKeyBytes = 32;

cluster::api::WatchRequest TheSecret(const std::string& ns) {
  cluster::api::WatchRequest request;
  *request.mutable_query()->mutable_kind() = cluster::MakeKind("v1", "Secret");
  request.mutable_query()->set_namespace_(ns);
  request.mutable_query()->set_field_selector(
      absl::StrCat("metadata.name=", kSecret));
  return request;
}

}  // namespace

Paths::Paths(cluster::Cluster& gateway, const Publication& publication,
             std::string ns)
    : gateway_(gateway),
      publication_(publication),
      ns_(std::move(ns)),
      secret_(gateway, {.request = TheSecret(ns_),
                        .on_change = std::bind_front(&Paths::OnChange, this),
                        .on_health = [] {}}) {
  secret_.Start();
}

Paths::~Paths() { secret_.Stop(); }

void Paths::OnChange(const engine::View::Change& change) {
  const std::vector<std::string> stored =
      change.after ? json::ScalarsAt(change.after->Text(), {"data", "key"})
                   : std::vector<std::string>();
  if (!stored.empty() && stored[0].size() >= kMinKeyBytes) {
    const absl::MutexLock lock(mutex_);
    if (stored[0] != key_) {
      previous_ = std::exchange(key_, stored[0]);
      previous_until_ = os::Monotonic() + absl::Minutes(1);
    }
  }
}

absl::Status Paths::EnsureKey(absl::Duration period,
                              const std::stop_token& stop) {
  if (absl::Status health = secret_.health(); !health.ok())
    return Of("").ok() ? absl::OkStatus() : health;
  const store::ObjectPtr stored = secret_.Find(store::KeyOf(ns_, kSecret));
  const json::Value live =
      stored ? json::Parse(stored->Text()).value_or(nullptr) : nullptr;
  const absl::Time made = engine::TimeOf(
      json::StringAt(live, {"metadata", "annotations", kMadeAnnotation}));
  if (json::StringAt(live, {"data", "key"}).size() >= kMinKeyBytes &&
      absl::Now() - made < period)
    return Of("").status();

  json::Value secret = {{"apiVersion", "v1"},
                        {"kind", "Secret"},
                        {"metadata", {{"name", kSecret}, {"namespace", ns_}}}};
  json::Ensure(secret, {"metadata", "annotations", kMadeAnnotation}) =
      engine::Timestamp(absl::Now());
  json::Ensure(secret, {"stringData", "key"}) = os::RandomHex(64);
  constexpr auto kApply = cluster::api::Write::VERB_APPLY;
  cluster::api::WriteRequest request;
  *request.add_writes() =
      (stored ? engine::Order::On(live, kApply, secret, nullptr, "")
              : engine::Order::Create(secret, kApply, nullptr))
          .write;
  request.mutable_writes(0)->set_field_manager("trimtab-admission");
  // Another replica may be first.
  absl::Status status = cluster::WriteOne(gateway_, request, stop).status();
  return status.ok() || Of("").ok() ? Of("").status() : status;
}

absl::StatusOr<std::string> Paths::Of(const std::string& hook) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (key_.empty())
    return absl::UnavailableError(
        absl::StrCat("the Secret ", kSecret, " has not been read yet"));
  return absl::StrCat("/", hook, "/", pki::ShortMac(key_, hook));
}

std::optional<Paths::Target> Paths::Resolve(std::string_view path) const {
  const std::vector<std::string_view> parts =
      absl::StrSplit(path, absl::MaxSplits('/', 3));
  if (parts.size() < 3 || !parts[0].empty()) return std::nullopt;
  const absl::ReaderMutexLock lock(mutex_);
  const auto signed_with = [&](const std::string& key) {
    return !key.empty() &&
           pki::SameSecret(parts[2], pki::ShortMac(key, parts[1]));
  };
  if (!signed_with(key_) &&
      !(os::Monotonic() < previous_until_ && signed_with(previous_)) &&
      !publication_.HasToken(parts[1], parts[2]))
    return std::nullopt;
  return Target{std::string(parts[1]),
                parts.size() > 3 ? std::string(parts[3]) : ""};
}

}  // namespace trimtab::admission
