#include "services/certificates/injection.h"

#include "absl/strings/escaping.h"

namespace trimtab::certificates {

std::vector<engine::Kind> InjectableKinds() {
  return {{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"},
          {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"},
          {"apiextensions.k8s.io/v1", "CustomResourceDefinition"},
          {"apiregistration.k8s.io/v1", "APIService"}};
}

json::Value InjectionPatch(const json::Value& object,
                           const std::string& trust) {
  const std::string encoded = absl::Base64Escape(trust);
  json::Value patch;
  const auto want = [&](json::Path path) {
    if (json::StringAt(object, path) != encoded)
      json::Ensure(patch, path) = encoded;
  };
  if (json::StringAt(object, {"spec", "conversion", "strategy"}) == "Webhook")
    want({"spec", "conversion", "webhook", "clientConfig", "caBundle"});
  if (json::At(object, {"spec", "service"}).is_object() &&
      !json::BoolAt(object, {"spec", "insecureSkipTLSVerify"}))
    want({"spec", "caBundle"});
  json::Array webhooks = json::ArrayAt(object, {"webhooks"});
  for (json::Value& webhook : webhooks)
    json::Ensure(webhook, {"clientConfig", "caBundle"}) = encoded;
  if (webhooks != json::ArrayAt(object, {"webhooks"}))
    json::Ensure(patch, {"webhooks"}) = std::move(webhooks);
  return patch;
}

}  // namespace trimtab::certificates
