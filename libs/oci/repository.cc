#include "libs/oci/repository.h"

#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "libs/kube/transport.h"
#include "libs/pki/digest.h"
#include "libs/web/url.h"

namespace trimtab::oci {
namespace {

constexpr char kAccepted[] =
    "application/vnd.oci.image.index.v1+json, "
    "application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, application/json";
constexpr int kMaxPages = 100;

// What stands between `open` and `close`; empty if nothing does.
std::string Between(std::string_view text, std::string_view open, char close) {
  const size_t start = text.find(open);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + open.size());
  return std::string(text.substr(0, text.find(close)));
}

absl::StatusOr<std::string> CheckedDigest(const std::string& asked,
                                          const std::string& content) {
  std::string digest = "sha256:" + pki::Sha256(content);
  if (IsDigest(asked) && asked != digest)
    return absl::DataLossError("the registry sent something other than " +
                               asked);
  return digest;
}

std::string_view SignatureType(std::string_view media_type) {
  if (media_type.starts_with("application/vnd.dev.cosign.") &&
      absl::StrContains(media_type, "sig") &&
      !absl::StrContains(media_type, "sbom") &&
      !absl::StrContains(media_type, ".att"))
    return "cosign";
  if (media_type.starts_with("application/vnd.dev.sigstore.bundle"))
    return "sigstore";
  return media_type == "application/vnd.cncf.notary.signature" ? "notation"
                                                               : "";
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Manifest::Platforms() const {
  std::vector<std::pair<std::string, std::string>> platforms;
  for (const json::Value& each : json::ArrayAt(body, {"manifests"})) {
    const auto part = [&](std::string_view name) {
      return json::StringAt(each, {"platform", name});
    };
    const std::string_view its = json::StringAt(each, {"digest"});
    // Attestations are listed under the platform "unknown".
    if (!IsTag(part("os")) || part("os") == "unknown" ||
        !IsTag(part("architecture")) || !IsDigest(its))
      continue;
    std::string name = absl::StrCat(part("os"), "/", part("architecture"));
    if (IsTag(part("variant"))) absl::StrAppend(&name, "/", part("variant"));
    platforms.emplace_back(std::move(name), its);
  }
  return platforms;
}

Repository::Repository(web::Client& client, Registry registry,
                       const Reference& image, std::optional<Login> login,
                       std::stop_token stop)
    : client_(client),
      registry_(std::move(registry)),
      path_(image.path),
      base_(absl::StrCat(absl::StripSuffix(registry_.url, "/"), "/v2/", path_)),
      login_(std::move(login)),
      stop_(std::move(stop)) {}

absl::StatusOr<web::Response> Repository::Send(const std::string& url,
                                               const char* method) {
  const bool at_home = web::OriginOf(url) == web::OriginOf(base_);
  const auto send = [&] {
    return client_.Send(registry_.site,
                        {.method = method,
                         .url = url,
                         .headers = {{"Accept", kAccepted}},
                         .credentials = at_home ? credentials_ : web::Headers(),
                         .follows_redirects = true},
                        stop_);
  };
  ABSL_ASSIGN_OR_RETURN(web::Response response, send());
  // Only the registry itself may say where the password goes.
  if (response.code == 401 &&
      web::OriginOf(response.url) == web::OriginOf(base_)) {
    ABSL_RETURN_IF_ERROR(Answer(response.Header("www-authenticate")));
    ABSL_ASSIGN_OR_RETURN(response, send());
  }
  if (response.ok()) return response;
  if (response.code == 404)
    return absl::NotFoundError("the registry does not have it");
  if (response.code == 401 || response.code == 403) {
    return absl::PermissionDeniedError(
        login_ ? "the registry refuses the pull Secret, or does not have it"
               : "the registry asks for a pull Secret, or does not have it");
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the registry answered ", response.code));
}

absl::Status Repository::Answer(const std::string& challenge) {
  credentials_.clear();
  if (login_)
    credentials_["Authorization"] = web::Basic(login_->user, login_->password);
  const std::string realm = Between(challenge, "realm=\"", '"');
  if (!absl::StartsWithIgnoreCase(challenge, "Bearer "))
    return absl::OkStatus();
  const web::Request request{
      .url = absl::StrCat(
          realm, absl::StrContains(realm, '?') ? "&" : "?",
          "service=", kube::Escape(Between(challenge, "service=\"", '"')),
          "&scope=", kube::Escape("repository:" + path_ + ":pull")),
      .credentials = std::exchange(credentials_, {}),
      .follows_redirects = true};
  ABSL_ASSIGN_OR_RETURN(const web::Response response,
                        client_.Send(registry_.site, request, stop_));
  const json::Value body = json::Parse(response.body).value_or(nullptr);
  std::string_view token = json::StringAt(body, {"token"});
  if (token.empty()) token = json::StringAt(body, {"access_token"});
  if (!response.ok() || token.empty()) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the token service answered ", response.code,
        login_ ? " to the pull Secret" : "; it may need a pull Secret"));
  }
  credentials_["Authorization"] = absl::StrCat("Bearer ", token);
  return absl::OkStatus();
}

absl::StatusOr<std::string> Repository::DigestOf(const std::string& version) {
  ABSL_ASSIGN_OR_RETURN(const web::Response response,
                        Send(base_ + "/manifests/" + version, "HEAD"));
  return response.Header("docker-content-digest");
}

absl::StatusOr<Manifest> Repository::ManifestOf(const std::string& version) {
  ABSL_ASSIGN_OR_RETURN(const web::Response response,
                        Send(base_ + "/manifests/" + version));
  Manifest manifest{.body = json::ParseObject(response.body).value_or(nullptr)};
  if (json::IntAt(manifest.body, {"schemaVersion"}) != 2)
    return absl::FailedPreconditionError(
        "the registry sent no OCI or Docker v2 manifest");
  ABSL_ASSIGN_OR_RETURN(manifest.digest, CheckedDigest(version, response.body));
  return manifest;
}

absl::StatusOr<std::string> Repository::Blob(const std::string& digest) {
  if (!IsDigest(digest))
    return absl::FailedPreconditionError("a layer has no SHA-256 digest");
  ABSL_ASSIGN_OR_RETURN(web::Response response,
                        Send(base_ + "/blobs/" + digest));
  ABSL_RETURN_IF_ERROR(CheckedDigest(digest, response.body).status());
  return std::move(response.body);
}

absl::StatusOr<json::Array> Repository::Pages(std::string url,
                                              std::string_view member,
                                              size_t most) {
  json::Array all;
  for (int page = 0; page < kMaxPages; ++page) {
    ABSL_ASSIGN_OR_RETURN(const web::Response response, Send(url));
    const json::Value body = json::Parse(response.body).value_or(nullptr);
    for (const json::Value& each : json::ArrayAt(body, {member}))
      all.push_back(each);
    const std::string next = Between(response.Header("link"), "<", '>');
    if (next.empty() || all.size() > most) return all;
    url = web::Follow(response.url, next);
  }
  return absl::OutOfRangeError("the registry's list has more than 100 pages");
}

absl::StatusOr<std::vector<std::string>> Repository::Tags(size_t most) {
  // Signatures and attestations have tags too.
  const size_t listed = most * 10;
  ABSL_ASSIGN_OR_RETURN(const json::Array all,
                        Pages(base_ + "/tags/list", "tags", listed));
  std::vector<std::string> tags;
  for (const json::Value& each : all) {
    const std::string_view tag = json::StringAt(each, {});
    if (IsTag(tag) && !tag.starts_with("sha256-")) tags.emplace_back(tag);
  }
  if (tags.size() > most || all.size() > listed)
    return absl::OutOfRangeError(absl::StrCat(
        "it has more than ", most, " tags: name those that you need"));
  return tags;
}

absl::StatusOr<json::Array> Repository::Signatures(const std::string& digest) {
  const std::string stem = absl::StrReplaceAll(digest, {{":", "-"}});
  const auto listed_at =
      [&](const std::string& tag,
          std::string_view member) -> absl::StatusOr<json::Array> {
    const absl::StatusOr<Manifest> manifest = ManifestOf(tag);
    if (absl::IsNotFound(manifest.status())) return json::Array();
    ABSL_RETURN_IF_ERROR(manifest.status());
    return json::ArrayAt(manifest->body, {member});
  };
  absl::StatusOr<json::Array> referrers =
      Pages(base_ + "/referrers/" + digest, "manifests", 1000);
  // Registries that lack this call refuse it in many ways.
  if (!referrers.ok() && !web::MayPass(referrers.status()))
    referrers = listed_at(stem, "manifests");
  ABSL_RETURN_IF_ERROR(referrers.status());
  ABSL_ASSIGN_OR_RETURN(const json::Array layers,
                        listed_at(stem + ".sig", "layers"));

  std::set<std::pair<std::string_view, std::string>> found;
  for (const json::Value& each : *referrers) {
    found.emplace(SignatureType(json::StringAt(each, {"artifactType"})),
                  json::StringAt(each, {"digest"}));
  }
  // Every signer of an image signs the same payload, so the layers' digests are
  // alike.
  for (const json::Value& each : layers) {
    const std::string_view signature = json::StringAt(
        each, {"annotations", "dev.cosignproject.cosign/signature"});
    if (!signature.empty())
      found.emplace("cosign", "sha256:" + pki::Sha256(signature));
  }
  json::Array signatures;
  for (const auto& [type, its] : found) {
    if (!type.empty() && IsDigest(its))
      signatures.push_back({{"type", type}, {"digest", its}});
  }
  return signatures;
}

}  // namespace trimtab::oci
