#include "services/orchestrator/images/registries.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/pki/certificate.h"
#include "libs/web/url.h"
#include "services/orchestrator/asker.h"

namespace trimtab::orchestrator::images {
namespace {

oci::Registry Read(const json::Value& object) {
  const json::Value& spec = json::At(object, {"spec"});
  std::string url(json::StringAt(spec, {"url"}));
  const std::string_view host = json::StringAt(spec, {"host"});
  // As container runtimes do.
  if (url.empty())
    url = absl::StrCat("https://", host == "docker.io" ? "registry-1." : "",
                       host);
  web::Site site{.name = absl::StrCat(kRegistryKind, " ", NameOf(object)),
                 .origins = json::StringsAt(spec, {"alsoAllow"}),
                 .ca_bundle = std::string(json::StringAt(spec, {"caBundle"})),
                 .requests_per_second = static_cast<int>(
                     json::IntAt(spec, {"requestsPerSecond"}, 10))};
  site.origins.push_back(url);
  return {std::move(url), std::move(site)};
}

}  // namespace

absl::Status CheckRegistry(const json::Value& registry) {
  const web::Site site = Read(registry).site;
  for (const std::string& origin : site.origins)
    ABSL_RETURN_IF_ERROR(
        web::OriginOf(absl::StrReplaceAll(origin, {{"://*.", "://"}})).status())
        << origin;
  if (site.ca_bundle.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(pki::Certificate::ParseAll(site.ca_bundle).status())
          .SetPrepend()
      << "spec.caBundle: ";
  return absl::OkStatus();
}

absl::StatusOr<oci::Registry> RegistryFor(
    const oci::Reference& image, std::span<const json::Value> registries,
    std::string lane) {
  const json::Value* first = nullptr;
  for (const json::Value& each : registries) {
    if (json::StringAt(each, {"spec", "host"}) == image.host &&
        (first == nullptr || NameOf(each) < NameOf(*first)))
      first = &each;
  }
  if (first == nullptr)
    return absl::FailedPreconditionError("no ImageRegistry allows " +
                                         image.host +
                                         "; an administrator can add one");
  oci::Registry registry = Read(*first);
  registry.site.lane = std::move(lane);
  return registry;
}

}  // namespace trimtab::orchestrator::images
