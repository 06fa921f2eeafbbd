#include "services/orchestrator/gateways/plugins.h"

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "libs/oci/artifact.h"
#include "services/orchestrator/images/registries.h"

namespace trimtab::orchestrator::gateways {

absl::StatusOr<json::Value> PullPlugin(web::Client& client,
                                       const json::Value& configuration,
                                       const json::Value& plugin,
                                       const std::string& name, Asker& asker,
                                       const std::stop_token& stop) {
  const std::vector<json::Value> registries =
      asker.All(OwnKind(images::kRegistryKind));
  const json::Value secret = asker.One(
      {"v1", "Secret"}, json::StringAt(plugin, {"pullSecret"}),
      json::StringAt(configuration, {"spec", "serviceAccount", "namespace"}));
  if (!asker.complete()) return absl::CancelledError("not all is known yet");
  ABSL_ASSIGN_OR_RETURN(
      const oci::Reference image,
      oci::Reference::Parse(json::StringAt(plugin, {"image"})));
  ABSL_ASSIGN_OR_RETURN(oci::Registry registry,
                        images::RegistryFor(image, registries, "plugins"));
  oci::Repository repository(client, std::move(registry), image,
                             oci::LoginFor(image, oci::LoginsIn(secret)), stop);
  ABSL_ASSIGN_OR_RETURN(const oci::Files files,
                        oci::PullFiles(repository, image.Version()));
  json::Value map = engine::Named({"v1", "ConfigMap"}, name);
  json::Ensure(map, {"immutable"}) = true;
  for (const auto& [file, content] : files)
    json::Ensure(map, {"binaryData", file}) = absl::Base64Escape(content);
  return map;
}

}  // namespace trimtab::orchestrator::gateways
