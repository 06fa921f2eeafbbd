#include "services/orchestrator/images/importer.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "libs/engine/status.h"
#include "libs/os/wait.h"
#include "libs/pki/digest.h"
#include "services/orchestrator/images/registries.h"
#include "services/orchestrator/images/stream_tag.h"

namespace trimtab::orchestrator::images {
namespace {

constexpr size_t kMaxPlatforms = 32;
constexpr size_t kMaxSignatures = 10;

absl::StatusOr<json::Value> Resolve(oci::Repository& repository,
                                    const oci::Reference& image,
                                    const Wish& wish,
                                    const json::Value& known) {
  if (known.is_object()) {
    ABSL_ASSIGN_OR_RETURN(const std::string digest,
                          repository.DigestOf(image.Version()));
    if (!digest.empty() && (digest == json::StringAt(known, {"image"}) ||
                            digest == json::StringAt(known, {"index"})))
      return known;
  }
  ABSL_ASSIGN_OR_RETURN(const oci::Manifest manifest,
                        repository.ManifestOf(image.Version()));
  json::Object item = {{"image", manifest.digest},
                       {"created", engine::Timestamp(absl::Now())}};
  std::vector<std::string> platforms;
  for (const auto& [platform, digest] : manifest.Platforms()) {
    if (platforms.size() < kMaxPlatforms) platforms.push_back(platform);
    if (item.contains("index") ||
        !(platform + "/").starts_with(wish.platform + "/"))
      continue;
    item["index"] = manifest.digest;
    item["image"] = digest;
  }
  if (!platforms.empty() && wish.platform.empty())
    item["platforms"] = json::Array(platforms.begin(), platforms.end());
  if (!platforms.empty() && !wish.platform.empty() && !item.contains("index"))
    return absl::NotFoundError("its platforms are " +
                               absl::StrJoin(platforms, ", "));
  const std::string reference =
      absl::StrCat(image.Repository(), "@", json::StringAt(item["image"], {}));
  item["dockerImageReference"] = reference;
  return item;
}

}  // namespace

std::string Wish::Source() const {
  return absl::StrCat(
      image, platform.empty() ? "" : " for ", platform,
      generation == 0 ? "" : absl::StrCat(", generation ", generation));
}

Importer::Importer(web::Client& client, std::string ns,
                   std::vector<json::Value> registries,
                   std::vector<oci::Login> logins, Findings before,
                   std::stop_token stop)
    : client_(client),
      ns_(std::move(ns)),
      registries_(std::move(registries)),
      logins_(std::move(logins)),
      stop_(std::move(stop)),
      deadline_(os::Monotonic() + absl::Seconds(5)),
      before_(std::move(before)) {}

const Finding& Importer::Find(const std::string& key, const std::string& image,
                              const std::string& question,
                              absl::Duration interval, Query query) {
  const auto [entry, added] =
      findings_.try_emplace(key, std::move(before_[key]));
  Finding& finding = entry->second;
  if (!added) return finding;
  const absl::StatusOr<oci::Reference> reference = oci::Reference::Parse(image);
  const absl::StatusOr<oci::Registry> registry =
      reference.ok() ? RegistryFor(*reference, registries_, ns_)
                     : reference.status();
  if (!registry.ok())
    return finding = {.due = absl::InfiniteFuture(),
                      .error = registry.status()};

  const std::optional<oci::Login> login = oci::LoginFor(*reference, logins_);
  const std::string whole = pki::ShortDigest(absl::StrJoin(
      {question, absl::FormatDuration(interval),
       absl::StrJoin(registry->site.origins, " "), registry->site.ca_bundle,
       login ? web::Basic(login->user, login->password) : ""},
      "\n"));
  if (finding.question != whole) finding = {.question = whole};
  if (os::Monotonic() < finding.due || os::Monotonic() > deadline_)
    return finding;

  oci::Repository& repository =
      repositories_
          .try_emplace(reference->Repository(), client_, *registry, *reference,
                       login, stop_)
          .first->second;
  absl::StatusOr<json::Value> answer = query(repository, *reference);
  if (absl::IsCancelled(answer.status())) return finding;
  finding.error = answer.status();
  finding.failures = web::MayPass(finding.error) ? finding.failures + 1 : 0;
  if (finding.failures > 0) {
    interval = std::max(
        client_.PauseOf(registry->site),
        os::Backoff(finding.failures, absl::Seconds(1), absl::Minutes(5)));
  }
  finding.due = os::Monotonic() + interval;
  if (answer.ok()) finding.answer = *std::move(answer);
  return finding;
}

const Finding& Importer::Image(const std::string& tag, const Wish& wish,
                               const json::Value& known) {
  return Find("image " + tag, wish.image, wish.Source(), wish.interval,
              [&](oci::Repository& repository, const oci::Reference& image) {
                return Resolve(repository, image, wish, known);
              });
}

const Finding& Importer::Signatures(const std::string& image) {
  return Find("signatures " + image, image, "", absl::Hours(1),
              [](oci::Repository& repository,
                 const oci::Reference& it) -> absl::StatusOr<json::Value> {
                ABSL_ASSIGN_OR_RETURN(json::Array signatures,
                                      repository.Signatures(it.digest));
                signatures.resize(std::min(signatures.size(), kMaxSignatures));
                return signatures;
              });
}

const Finding& Importer::Tags(const std::string& repository) {
  return Find("tags", repository, repository, absl::InfiniteDuration(),
              [](oci::Repository& it,
                 const oci::Reference&) -> absl::StatusOr<json::Value> {
                ABSL_ASSIGN_OR_RETURN(const auto tags, it.Tags(kMaxTags));
                return json::Array(tags.begin(), tags.end());
              });
}

absl::Duration Importer::wait() const {
  absl::Duration wait = absl::Hours(1);
  for (const auto& [key, finding] : findings_)
    wait = std::min(wait, finding.due - os::Monotonic());
  return wait;
}

}  // namespace trimtab::orchestrator::images
